"""Writing PAGE."""

from datetime import UTC, datetime

import numpy as np
from lxml import etree

from lstmnet.lines.pages.elements import Element, child, children, local_name, text_lines
from lstmnet.lines.pages.page import CREATOR, rectangle
from lstmnet.lines.pages.page_xml import ordered_lines, outline_of
from lstmnet.output.documents import Document, PlacedLine, bounds
from lstmnet.output.editing import Identifiers, counterparts, element, move_before, points_text, remove

_NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
_AFTER_TEXT = ("TextStyle", "UserDefined", "Labels")


def layout(document: Document, image_name: str) -> Element:
    """A new file with the outlined lines of `document`, still without text."""
    root = etree.Element(etree.QName(_NAMESPACE, "PcGts"), nsmap={None: _NAMESPACE})
    metadata, now = element(root, "Metadata"), datetime.now(UTC).isoformat(timespec="seconds")
    for name, text in (("Creator", CREATOR), ("Created", now), ("LastChange", now)):
        element(metadata, name, text)
    width, height = document.size
    page = element(root, "Page", imageFilename=image_name, imageWidth=width, imageHeight=height)
    if document.outlined:
        region = element(page, "TextRegion", id="region_1")
        element(region, "Coords", points=points_text(rectangle(*bounds(document.extent()))))
        for number, (placed, outline) in enumerate(document.outlined, 1):
            line = element(region, "TextLine", id=f"line_{number}")
            element(line, "Coords", points=points_text(outline))
            if placed.baseline is not None:
                element(line, "Baseline", points=points_text(placed.baseline))
    return root


def fill(root: Element, lines: dict[int, PlacedLine], scale: np.ndarray) -> None:
    """Put the text of `lines`, by position, into the tree, whose unit is `scale` pixels."""
    identifiers, elements = Identifiers(root), text_lines(root)
    is_old = any(f"/{year}-" in root.tag for year in (2009, 2010))
    for position, placed in lines.items():
        line, corners = elements[position], [word.corners / scale for word in placed.words]
        old_words = children(line, "Word")
        kept = counterparts(old_words, outline_of, corners)
        remove(word for word in old_words if word not in kept)
        words = []
        for word, outline, node in zip(placed.words, corners, kept, strict=True):
            if node is None:
                node = element(line, "Word", id=identifiers.new("word"))
                _add_outline(node, outline, is_old)
            remove(children(node, "Glyph"))  # They would still spell the old word.
            _set_text(node, word.text, word.confidence, is_old)
            words.append(node)
        move_before(line, words, "TextEquiv", *_AFTER_TEXT)
        _set_text(line, placed.text, placed.confidence, is_old)

    region_texts: dict[Element, list[str]] = {}
    for position, line in ordered_lines(root):
        for region in line.iterancestors():
            if position in lines:
                region_texts.setdefault(region, []).append(lines[position].text)
    for region, texts in region_texts.items():
        if child(region, "TextEquiv") is not None:
            _set_text(region, "\n".join(texts), None, is_old)


def _add_outline(node: Element, outline: np.ndarray, is_old: bool) -> None:
    if not is_old:
        element(node, "Coords", points=points_text(outline))
        return
    coordinates = element(node, "Coords")
    for x, y in np.rint(outline).astype(int).tolist():
        element(coordinates, "Point", x=x, y=y)


def _set_text(node: Element, text: str, confidence: float | None, is_old: bool) -> None:
    remove(children(node, "TextEquiv"))
    equivalent = element(node, "TextEquiv")
    if is_old:
        element(equivalent, "PlainText", text)
    elif confidence is not None:
        equivalent.set("conf", f"{confidence:.4f}")
    element(equivalent, "Unicode", text)
    # A region has its UserDefined and Labels before its lines.
    following = ("TextStyle",) if local_name(node).endswith("Region") else _AFTER_TEXT
    move_before(node, [equivalent], *following)
