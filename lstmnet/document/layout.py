"""From an XML tree to pages: the steps that PAGE, ALTO and hOCR share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np

from lstmnet.document import provenance
from lstmnet.document.model import Header, Page, Region, TextLine
from lstmnet.document.ordering import by_position, in_reading_order, stands_backward
from lstmnet.document.outlines import around_words
from lstmnet.document.provenance import Record
from lstmnet.document.xml_reading import Element
from lstmnet.errors import InputError
from lstmnet.text.bidi import mostly_right_to_left


class Layout(ABC):
    """The pages in one tree. Each format's subclass says how it states their properties."""

    id_attribute = "id"

    def __init__(self, root: Element) -> None:
        self.root = root

    @abstractmethod
    def header(self, page: Element) -> Header: ...

    @abstractmethod
    def note(self) -> str:
        """The part of the metadata in which `provenance` leaves its note."""

    @abstractmethod
    def parts(self, page: Element) -> Iterable[Element]:
        """The elements of the lines and regions, in the order of the file."""

    @abstractmethod
    def text(self, line: Element) -> str: ...

    @abstractmethod
    def words(self, line: Element) -> list[Element]: ...

    @abstractmethod
    def outline(self, element: Element) -> np.ndarray | None:
        """Of a region, line or word."""

    @abstractmethod
    def baseline(self, line: Element) -> np.ndarray: ...

    @abstractmethod
    def orientation(self, element: Element) -> float: ...

    @abstractmethod
    def direction(self, element: Element) -> str | None: ...

    @abstractmethod
    def content(self, region: Element) -> str: ...

    @abstractmethod
    def is_prediction(self, line: Element) -> bool:
        """Whether another program has marked the text as a machine's reading."""

    def is_confirmed(self, line: Element) -> bool:
        """Whether the file says that a person has corrected the line."""
        return False

    def is_partial(self, line: Element) -> bool:
        return False

    def has_text_outside_lines(self) -> bool:
        return False

    def kind(self, region: Element) -> str | None:
        return None

    def region_of(self, line: Element) -> Element:
        return line.getparent()

    def sibling_order(self, element: Element) -> float:
        """The element's stated place among its siblings, or infinity."""
        return math.inf

    def line_order(self, region: Element) -> str | None:
        """The direction in which the lines follow one another, if nothing else states their order."""
        return None

    @cached_property
    def ranks(self) -> dict[Element, int]:
        """The place of each element that the file's reading order names."""
        return {}

    @cached_property
    def page_elements(self) -> list[Element]:
        return list(self.root.iter("{*}Page")) or [self.root]

    @cached_property
    def line_elements(self) -> list[Element]:
        """In the order of the file, so `TextLine.index` points into this list."""
        return list(self.root.iter("{*}TextLine"))

    @cached_property
    def record(self) -> Record:
        return Record.parse(self.note())

    @cached_property
    def is_result(self) -> bool:
        return provenance.has_statement(self.note())

    def headers(self) -> list[Header]:
        is_corrected = self.record.one_by_one
        return [replace(self.header(page), is_corrected=is_corrected) for page in self.page_elements]

    def pages(self) -> list[Page]:
        """In the file's unit, and with the name of their image as the file gives it."""
        keys = self._line_keys()
        named = set(keys)
        renamed = {checksum for key, checksum in self.record.checksums.items() if key not in named}
        pages = []
        for element, header in zip(self.page_elements, self.headers(), strict=True):
            page = Page(header.image_name or None, header.size, list(self._regions(element)), header=header)
            unchecked = self.record.unchecked({keys[line.index]: line.text for line in page.lines}, renamed)
            pages.append(
                self._marked(page, {line.index for line in page.lines if keys[line.index] in unchecked})
            )
        return pages

    def is_as_written(self) -> bool:
        """Whether we wrote the tree, and nothing in it has changed since."""
        return bool(self.record.digest) and self.record.digest == provenance.digest(self.root)

    def new_record(self, unchecked: Iterable[Element], one_by_one: bool = False) -> Record:
        """The record for a tree that is complete but for it. It takes the texts as a reader will."""
        keys = dict(zip(self.line_elements, self._line_keys(), strict=True))
        checksums = {keys[line]: provenance.checksum(self.text(line)) for line in unchecked}
        return Record(checksums, one_by_one, provenance.digest(self.root))

    def changes(self, pages: Sequence[Page]) -> tuple[dict[Element, TextLine], list[Element], bool]:
        """Compare the tree with `pages`, which were read from it.

        Returns the lines whose text is to be written, by their elements; the elements of all lines that will
        be unchecked; and whether lines are being confirmed one by one.
        """
        old = {line.index: line for page in self.pages() for line in page.lines}
        new = old | {line.index: line for page in pages for line in page.lines}
        changed, one_by_one = {}, self.record.one_by_one
        for index, line in new.items():
            element, is_confirmed = self.line_elements[index], old[index].unchecked and not line.unchecked
            is_edited = line.text != old[index].text or (old[index].partial and not line.partial)
            one_by_one |= is_confirmed or (is_edited and old[index].is_typed and line.confidence is None)
            is_new = line.confidence is not None or is_edited
            if is_new or (is_confirmed and self.is_prediction(element)):
                changed[element] = line
        return (
            changed,
            [self.line_elements[index] for index in sorted(new) if new[index].unchecked],
            one_by_one,
        )

    def stands_backward(self, parts: Sequence[Element], text: str) -> bool:
        """Whether the words or glyphs of a right-to-left `text` are listed from the left."""
        if len(parts) < 2 or self.direction(parent := parts[0].getparent()) != "rtl":
            return False
        ends = self._valid_outlines([parts[0], parts[-1]])
        is_comparable = len(ends) == 2 and mostly_right_to_left([text])
        return is_comparable and stands_backward(ends[0], ends[1], "rtl", self.orientation(parent))

    @cached_property
    def _indices(self) -> dict[Element, int]:
        return {line: index for index, line in enumerate(self.line_elements)}

    def _line_keys(self) -> list[str]:
        return provenance.line_keys([line.get(self.id_attribute) for line in self.line_elements])

    def _marked(self, page: Page, recorded: set[int]) -> Page:
        """`recorded` holds the indices of the lines that our own record calls unchecked."""

        def mark(line: TextLine) -> TextLine:
            element = self.line_elements[line.index]
            is_reading = line.index in recorded or (bool(line.text) and self.is_prediction(element))
            return replace(line, unchecked=True) if is_reading and not self.is_confirmed(element) else line

        return page.map_lines(mark)

    def _regions(self, page: Element) -> Iterator[Region]:
        ordered = in_reading_order(self.parts(page), self.ranks, self.sibling_order)
        owners = {line: self.region_of(line) for line in ordered if line in self._indices}
        with_lines, seen = set(owners.values()), set()
        # A region with lines goes where they go, so the reading order can split it into several runs.
        leaves = (each for each in ordered if each not in with_lines)
        for element, run in groupby(leaves, lambda each: owners.get(each, each)):
            lines = [self._line(line) for line in run if line is not element]
            if lines and (direction := self.line_order(element)):
                lines = by_position(lines, direction)
            if element in seen:
                yield Region(kind=self.kind(element), lines=lines)
            else:
                outline = next(iter(self._valid_outlines([element])), None)  # Its lines do not need it.
                content = "Text" if lines else self.content(element)
                yield Region(element.get(self.id_attribute), self.kind(element), outline, lines, content)
            seen.add(element)

    def _line(self, element: Element) -> TextLine:
        outline = baseline = problem = None
        try:
            points = self.baseline(element)
            outline = around_words(self.outline(element), self._valid_outlines(self.words(element)))
            if outline is None:
                raise InputError("has no outline or box", "let the layout program compute the line's polygon")
            baseline = points if len(points) > 1 else None
        except InputError as error:
            problem = str(error)
        return TextLine(
            element.get(self.id_attribute),
            outline,
            baseline,
            self.text(element),
            index=self._indices[element],
            problem=problem,
            partial=self.is_partial(element),
            orientation=self.orientation(element),
            direction=self.direction(element),
        )

    def _valid_outlines(self, elements: Iterable[Element]) -> list[np.ndarray]:
        outlines = []
        for element in elements:
            try:
                if (outline := self.outline(element)) is not None:
                    outlines.append(outline)
            except InputError:
                continue
        return outlines
