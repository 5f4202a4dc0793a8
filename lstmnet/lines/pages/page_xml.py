"""Reading PAGE, versions 2010 to 2019."""

import math
import re
from collections.abc import Iterator

import numpy as np

from lstmnet.lines.pages import elements
from lstmnet.lines.pages.elements import Element, child, children, local_name, number, points
from lstmnet.lines.pages.page import Header, Region, rectangle

_CUSTOM_ORDER = re.compile(r"readingOrder\s*\{\s*index:\s*(\d+)")  # As Transkribus writes it.


def header(root: Element) -> Header:
    page = child(root, "Page")
    if page is None:
        return Header("page")
    size = elements.page_size(page.get("imageWidth"), page.get("imageHeight"))
    creator = root.findtext("{*}Metadata/{*}Creator", "")
    return Header("page", page.get("imageFilename", "").strip(), size, creator=creator)


def regions(root: Element) -> list[Region]:
    return [
        elements.region(line, position, line.get("id"), text_of(line), _geometry)
        for position, line in ordered_lines(root)
    ]


def ordered_lines(root: Element) -> list[tuple[int, Element]]:
    order = (name for group in root.iter("{*}ReadingOrder") for name in _referenced(group))
    return elements.in_reading_order(elements.text_lines(root), order, "id", _index)


def text_of(element: Element) -> str:
    """The alternative with the lowest index, or else the text of the words or glyphs."""
    for alternative in sorted(children(element, "TextEquiv"), key=_index):
        for form in (*children(alternative, "Unicode"), *children(alternative, "PlainText")):
            if (text := "".join(form.itertext())).strip():
                return text
    if words := children(element, "Word"):
        texts = [text_of(word).strip() for word in words]
        return " ".join(texts) if all(texts) else ""  # Half a transcription would teach dropping words.
    return "".join(map(text_of, children(element, "Glyph")))


def outline_of(element: Element) -> np.ndarray | None:
    outline = _points_of(child(element, "Coords"))
    if len(outline) == 2:
        return rectangle(*outline.min(axis=0), *outline.max(axis=0))
    return outline if len(outline) > 2 else None


def _geometry(line: Element) -> tuple[np.ndarray | None, np.ndarray]:
    return outline_of(line), _points_of(child(line, "Baseline"))


def _points_of(element: Element | None) -> np.ndarray:
    if element is None:
        return points("")
    listed = (f"{point.get('x')},{point.get('y')}" for point in children(element, "Point"))  # Until 2013.
    return points(element.get("points") or " ".join(listed))


def _referenced(group: Element) -> Iterator[str]:
    members = list(group.iterchildren("{*}*"))
    for member in sorted(members, key=_index) if local_name(group).startswith("Ordered") else members:
        yield member.get("regionRef", "")
        yield from _referenced(member)


def _index(element: Element) -> float:
    custom = _CUSTOM_ORDER.search(element.get("custom", ""))
    return number(element.get("index") or (custom[1] if custom else None), math.inf)
