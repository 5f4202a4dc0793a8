"""Adding lines to a PAGE or ALTO file, and removing one. The rest of the file stays as it is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lstmnet.document import files
from lstmnet.document.alto import AltoLayout
from lstmnet.document.alto import writing as alto
from lstmnet.document.layout import Layout
from lstmnet.document.model import Origin, Page, Region, TextLine, bounds
from lstmnet.document.page_xml import writing as page_xml
from lstmnet.document.xml_reading import Element, children
from lstmnet.document.xml_writing import child_or_new, identifiers_in, outlined_regions, remove

_CUSTOM_ORDER = re.compile(r"(readingOrder\s*\{\s*index:\s*)\d+")


def with_regions(path: str, page_number: int, regions: Sequence[Region], origin: Origin) -> bytes:
    """The file with `regions`, which are in its unit, after the others of one page."""
    return _edited(path, origin, lambda layout: _add_regions(layout, page_number, regions))


def with_line(path: str, page_number: int, line: TextLine, origin: Origin) -> bytes:
    """The file with `line` next to the nearest line of its column, or else in a region of its own."""

    def add(layout: Layout) -> None:
        assert line.outline is not None
        neighbour = _nearest_in_column(layout.pages()[page_number], line.outline)
        region = _add_regions(layout, page_number, [Region(lines=[line])])[0]
        if neighbour is not None and neighbour.outline is not None:
            [element], beside = children(region, "TextLine"), layout.line_elements[neighbour.index]
            is_below = _middle(line.outline)[1] >= _middle(neighbour.outline)[1]
            beside.addnext(element) if is_below else beside.addprevious(element)
            _number_beside(layout, element, beside)
            remove([region])

    return _edited(path, origin, add)


def without_line(path: str, index: int, origin: Origin) -> bytes:
    """The file without the line that has this `TextLine.index`."""
    return _edited(path, origin, lambda layout: remove([layout.line_elements[index]]))


def _edited(path: str, origin: Origin, edit: Callable[[Layout], object]) -> bytes:
    """The record of unchecked lines may name them by position, so it is written anew."""
    old = files.editable_layout(path)
    unchecked = {
        old.line_elements[line.index] for page in old.pages() for line in page.lines if line.unchecked
    }
    edit(old)
    new = type(old)(old.root)

    def as_before(line: TextLine) -> TextLine:
        return replace(line, unchecked=new.line_elements[line.index] in unchecked)

    pages = [replace(page.map_lines(as_before), image=None) for page in new.pages()]
    return files.updated(new.root, pages, None, origin)


def _add_regions(layout: Layout, page_number: int, regions: Sequence[Region]) -> list[Element]:
    page, parent = Page(None, None, regions), layout.page_elements[page_number]
    identifiers = identifiers_in(layout.root)
    identifiers.reserve(page)
    if isinstance(layout, AltoLayout):
        parent = child_or_new(parent, "PrintSpace")
    for outlined in outlined_regions(page):
        if isinstance(layout, AltoLayout):
            untagged = outlined._replace(region=replace(outlined.region, kind=None))
            alto.add_block(layout, parent, untagged, {}, identifiers)
        else:
            assert isinstance(layout, page_xml.PageLayout)
            page_xml.add_region(layout, parent, outlined, identifiers)
    return parent[len(parent) - len(regions) :]


def _nearest_in_column(page: Page, outline: np.ndarray) -> TextLine | None:
    left, _, right, _ = bounds(outline)
    distances = {
        line: abs(_middle(line.outline)[1] - _middle(outline)[1])
        for line in page.lines
        if line.outline is not None and line.outline[:, 0].min() < right and line.outline[:, 0].max() > left
    }
    return min(distances, key=distances.__getitem__, default=None)


def _middle(outline: np.ndarray) -> np.ndarray:
    return (outline.min(axis=0) + outline.max(axis=0)) / 2


def _number_beside(layout: Layout, element: Element, beside: Element) -> None:
    """Where a region numbers its lines, give `element` its place among them."""
    if (index := beside.get("index")) is not None:
        element.set("index", index)
    elif match := _CUSTOM_ORDER.search(beside.get("custom", "")):
        element.set("custom", f"{match[0]};}}")
    else:
        return
    for number, line in enumerate(sorted(children(beside.getparent(), "TextLine"), key=layout.sibling_order)):
        if line.get("index") is not None:
            line.set("index", str(number))
        if custom := line.get("custom"):
            line.set("custom", _CUSTOM_ORDER.sub(rf"\g<1>{number}", custom))
