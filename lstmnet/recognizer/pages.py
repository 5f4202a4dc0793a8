"""Readings put onto their pages, with the place of every word."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby

from lstmnet.decoding import Reading
from lstmnet.document import Page, Region, TextLine, Word, rectangle
from lstmnet.errors import InputError
from lstmnet.lines.cutting import Strip
from lstmnet.lines.line import Line
from lstmnet.lines.page_lines import OnPage, PageLine, is_blank_page, strip_rotation
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.recognizer.typed import Typed


def recognized_pages(
    results: Iterable[tuple[Line, Reading]], preprocessing: Preprocessing | None = None, failed: bool = False
) -> Iterator[Page]:
    """Each page in pixels, as soon as its lines have been read. A line image is a page of one line.

    An unreadable image gives no page, or with `failed` one with an `error`. `preprocessing` is the model's.
    """
    for first, group in by_page(results):
        of_page = list(group)
        reading = of_page[0][1]
        try:
            if is_blank_page(first) and reading.error:
                raise InputError(reading.error)
            if isinstance(first, OnPage):
                page = _with_readings(first, of_page, preprocessing)
            else:
                page = _page_of_one_line(first, reading, preprocessing)
        except InputError as error:
            if not failed:
                continue
            page = failed_page(first, reading.error or str(error))
        yield page


def by_page(results: Iterable[tuple[Line, Reading]]) -> Iterator[tuple[Line, Iterator[tuple[Line, Reading]]]]:
    """The first line of each page, and all its results as they come. A line image is a page by itself."""
    for _, group in groupby(results, lambda result: page_key(result[0])):
        first = next(group)
        yield first[0], chain([first], group)  # noqa: B031


def failed_page(line: Line, error: str) -> Page:
    """In place of the page of `line`, which could not be read."""
    page = line.page_image.page if isinstance(line, OnPage) else Page(line.paths[0], None, source=line.source)
    return replace(page, regions=(), error=error)


def page_key(line: Line) -> object:
    """Equal for the lines of one page."""
    return line.page_image if isinstance(line, OnPage) else line


def _with_readings(
    first: OnPage, results: Sequence[tuple[Line, Reading]], preprocessing: Preprocessing | None
) -> Page:
    first.page_image.raise_problem()
    by_index = {line.text_line.index: (line, each) for line, each in results if isinstance(line, PageLine)}

    def with_reading(text_line: TextLine) -> TextLine:
        line, reading = by_index[text_line.index]
        if isinstance(reading, Typed) or (reading.error and text_line.is_typed):
            return text_line
        strip = None if reading.error else line.strip(preprocessing)
        return _with_reading(text_line, reading, strip, strip_rotation(preprocessing))

    return first.page_image.to_pixels().map_lines(with_reading)


def _page_of_one_line(line: Line, reading: Reading, preprocessing: Preprocessing | None) -> Page:
    height, width = line.image().shape[:2]
    rotation = preprocessing.rotation_for(height, width) if preprocessing else 0
    outline = rectangle(0, 0, width, height)
    text_line = _with_reading(
        TextLine(None, outline), reading, Strip(outline, None, (width, height)), rotation
    )
    number = line.source.removeprefix(f"{line.paths[0]}#")  # That of a page of a TIFF.
    frame = int(number) - 1 if number != line.source and number.isdecimal() else None
    return Page(line.paths[0], (width, height), [Region(lines=[text_line])], frame, line.source)


def _with_reading(line: TextLine, reading: Reading, strip: Strip | None, rotation: int) -> TextLine:
    words = []
    if strip and line.outline is not None:
        line_box = line.outline.min(axis=0), line.outline.max(axis=0)
        for word in reading.words:
            outline = strip.corners(word.left, word.right, rotation).clip(*line_box)
            words.append(Word(word.text, outline, word.confidence))
    return replace(
        line, text=reading.text, confidence=reading.confidence, words=words, unchecked=True, partial=False
    )
