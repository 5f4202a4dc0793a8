"""Writing ALTO."""

from typing import Any

import numpy as np
from lxml import etree

from lstmnet.lines.pages.alto import box_of
from lstmnet.lines.pages.elements import Element, child, children, text_lines
from lstmnet.lines.pages.page import CREATOR
from lstmnet.output.documents import Document, PlacedLine, bounds
from lstmnet.output.editing import Identifiers, counterparts, element, move_before, points_text, remove

_NAMESPACE = "http://www.loc.gov/standards/alto/ns-v4#"
_HYPHENS = "-\u2010¬⸗="
_ABOUT_OLD_TEXT = ("SUBS_TYPE", "SUBS_CONTENT", "CC", "CS", "WC")


def layout(document: Document, image_name: str) -> Element:
    """A new file with the outlined lines of `document`, still without text."""
    root = etree.Element(etree.QName(_NAMESPACE, "alto"), nsmap={None: _NAMESPACE})
    description = element(root, "Description")
    element(description, "MeasurementUnit", "pixel")
    element(element(description, "sourceImageInformation"), "fileName", image_name)
    processing = element(description, "Processing", ID="processing_1")
    element(element(processing, "processingSoftware"), "softwareName", CREATOR)
    width, height = document.size
    page = element(
        element(root, "Layout"), "Page", ID="page_1", PHYSICAL_IMG_NR=1, WIDTH=width, HEIGHT=height
    )
    space = element(page, "PrintSpace", HPOS=0, VPOS=0, WIDTH=width, HEIGHT=height)
    if document.outlined:
        block = element(space, "TextBlock", ID="block_1", **_box(document.extent()))
        for number, (placed, outline) in enumerate(document.outlined, 1):
            line = element(block, "TextLine", ID=f"line_{number}", **_box(outline))
            if placed.baseline is not None:
                line.set("BASELINE", points_text(placed.baseline))
            element(element(line, "Shape"), "Polygon", POINTS=points_text(outline))
    return root


def fill(root: Element, lines: dict[int, PlacedLine], scale: np.ndarray) -> None:
    """Put the text of `lines`, by position, into the tree, whose unit is `scale` pixels."""
    identifiers, elements = Identifiers(root), text_lines(root)
    for position, placed in lines.items():
        line, corners = elements[position], [word.corners / scale for word in placed.words]
        old_strings, hyphen = children(line, "String"), child(line, "HYP")
        old_words = [string for string in old_strings if " " not in string.get("CONTENT", "")]
        # The schema wants a String in every line, so the first one stays, empty, if nothing was read.
        kept = counterparts(old_words, box_of, corners) or old_strings[:1] or [element(line, "String")]
        remove(part for part in children(line, "String", "SP", "HYP") if part not in kept)
        if not placed.words:
            _set_text(kept[0], "")
            continue
        for index, (word, outline, string) in enumerate(zip(placed.words, corners, kept, strict=True)):
            if index:
                element(line, "SP")
            if string is None:
                string = element(line, "String", ID=identifiers.new("string"), **_box(outline))
            _set_text(string, word.text)
            string.set("WC", f"{word.confidence:.4f}")
            move_before(line, [string])
        last = placed.words[-1].text
        if hyphen is not None and len(last) > 1 and last[-1] in _HYPHENS:
            line[-1].set("CONTENT", last[:-1])
            hyphen.set("CONTENT", last[-1])
            move_before(line, [hyphen])


def _set_text(string: Element, text: str) -> None:
    remove(children(string, "ALTERNATIVE", "Glyph"))
    for name in _ABOUT_OLD_TEXT:
        string.attrib.pop(name, None)
    string.set("CONTENT", text)


def _box(points: np.ndarray) -> dict[str, Any]:
    left, top, right, bottom = bounds(points)
    return {"HPOS": left, "VPOS": top, "WIDTH": right - left, "HEIGHT": bottom - top}
