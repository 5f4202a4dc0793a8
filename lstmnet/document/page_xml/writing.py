"""Writing new PAGE files, and new text into old ones."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from lxml import etree

from lstmnet.document import provenance
from lstmnet.document.identifiers import Identifiers
from lstmnet.document.model import CREATOR, Origin, Page, TextLine
from lstmnet.document.page_xml.reading import DIRECTIONS, RECOGNITION_STEP, PageLayout, main_text
from lstmnet.document.xml_reading import Element, child, children, local_name
from lstmnet.document.xml_writing import (
    OutlinedRegion,
    add_child,
    child_or_new,
    describe_image,
    format_points,
    identifiers_in,
    match_words,
    move_before,
    outlined_regions,
    remove,
    serialize,
    unchecked_elements,
    updated_image_name,
    xml_text,
)

_NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
# The values that the schema allows for the `type` of a TextRegion.
_STANDARD_KINDS = (
    *("paragraph", "heading", "caption", "header", "footer", "page-number", "drop-capital", "credit"),
    *("floating", "signature-mark", "catch-word", "marginalia", "footnote", "footnote-continued"),
    *("endnote", "TOC-entry", "list-label", "other"),
)
_DIRECTION_NAMES = {direction: name for name, direction in DIRECTIONS.items()}
_CUSTOM_SPAN = re.compile(r"[\w-]+\s*\{[^{}]*\boffset:[^{}]*\}\s*")  # Transkribus's tag on some characters.
_CUSTOM_SYNTAX = re.compile("[;{}]")
_AFTER_TEXT = ("TextStyle", "UserDefined", "Labels")  # The children that follow a TextEquiv.


def write(page: Page, folder: Path | None = None, origin: Origin | None = None) -> bytes:
    """A new file, which names its image as seen from `folder`."""
    root = etree.Element(etree.QName(_NAMESPACE, "PcGts"), nsmap={None: _NAMESPACE})
    image, width, height = describe_image(page, folder)
    page_element = add_child(root, "Page", imageFilename=image, imageWidth=width, imageHeight=height)
    if page.frame is not None:
        page_element.set("custom", f"image {{page:{page.frame + 1};}}")
    identifiers, layout, outlined = Identifiers(), PageLayout(root), list(outlined_regions(page))
    identifiers.reserve(page)
    regions = [add_region(layout, page_element, region, identifiers) for region in outlined]
    if len(regions) > 1:
        order = add_child(page_element, "ReadingOrder")
        page_element.insert(0, order)
        group = add_child(order, "OrderedGroup", id=identifiers.new("order"))
        for index, region in enumerate(regions):
            add_child(group, "RegionRefIndexed", index=index, regionRef=region.get("id"))
    _sign(root, origin or Origin(), unchecked_elements(outlined, layout.line_elements))
    return serialize(root, indent=True)


def update(root: Element, pages: Sequence[Page], folder: Path | None, origin: Origin) -> None:
    """Put the text of `pages` into the tree that they were read from."""
    layout, identifiers = PageLayout(root), identifiers_in(root)
    changed, unchecked, one_by_one = layout.changes(pages)
    regions = _regions_repeating(layout, changed)
    old_words = {part.get("id") for part in root.iter("{*}Word", "{*}Glyph")}
    for page in pages:
        if name := updated_image_name(page, folder):
            layout.page_elements[0].set("imageFilename", name)
        for line in page.lines:
            if (element := layout.line_elements[line.index]) in changed:
                _set_line_text(layout, element, line, page.scale, identifiers)
            for region in element.iterancestors():
                if region in regions:
                    regions[region].append(line.text)
    for region, texts in regions.items():
        _set_text(region, "\n".join(texts), None)
    _remove_relations(root, old_words - {part.get("id") for part in root.iter("{*}Word", "{*}Glyph")})
    _sign(root, origin, unchecked, one_by_one)


def _regions_repeating(layout: PageLayout, changed: dict[Element, TextLine]) -> dict[Element, list[str]]:
    """The regions whose text the `changed` lines outdate, each with an empty list.

    Text that was typed for a whole region stays, unless typed lines in it are being replaced.
    """
    typed = {line.index for page in layout.pages() for line in page.lines if line.is_typed}
    replaces_typed: dict[Element, bool] = {}
    for element, line in changed.items():
        for region in element.iterancestors():
            replaces_typed[region] = replaces_typed.get(region, False) or line.index in typed
    return {
        region: []
        for region, is_replaced in replaces_typed.items()
        if child(region, "TextEquiv") is not None and (is_replaced or not layout.has_own_text(region))
    }


def _remove_relations(root: Element, removed_ids: set[str]) -> None:
    """A reference to a word that is gone would make the file invalid."""
    for relations in list(root.iter("{*}Relations")):
        broken = (each for each in relations if any(end.get("regionRef") in removed_ids for end in each))
        remove(list(broken))
        if child(relations, "Relation") is None:
            remove([relations])


def _sign(root: Element, origin: Origin, unchecked: Sequence[Element], one_by_one: bool = False) -> None:
    """Name the program and the model in the metadata, and record the `unchecked` lines."""
    metadata, now = child_or_new(root, "Metadata", "Page"), datetime.now(UTC).isoformat(timespec="seconds")
    following = ["Created", "LastChange", "Comments", "UserDefined", "MetadataItem", "TranskribusMetadata"]
    for position, (name, text) in enumerate((("Creator", CREATOR), ("Created", now), ("LastChange", now))):
        if child(metadata, name) is None or name == "LastChange":
            child_or_new(metadata, name, *following[position:]).text = text
    if _version(root) >= 2018:
        remove(
            item for item in children(metadata, "MetadataItem") if item.get("value", "").startswith(CREATOR)
        )
        step = add_child(
            metadata, "MetadataItem", type="processingStep", name=RECOGNITION_STEP, value=origin.program
        )
        if origin.model:
            add_child(add_child(step, "Labels"), "Label", type="model", value=xml_text(origin.model))
    comments = child_or_new(metadata, "Comments", *following[3:])
    others = provenance.without_ours(comments.text or "")
    comments.text = f"{others}\n{xml_text(provenance.statement(origin))}\n".lstrip()
    comments.text += str(PageLayout(root).new_record(unchecked, one_by_one))


def add_region(
    layout: PageLayout, parent: Element, outlined: OutlinedRegion, identifiers: Identifiers
) -> Element:
    region = outlined.region
    element = add_child(parent, f"{region.content}Region", id=identifiers.keep(region.id, "region"))
    if region.content == "Text" and region.kind in _STANDARD_KINDS:
        element.set("type", region.kind)
    if region.kind:
        element.set("custom", f"structure {{type:{_CUSTOM_SYNTAX.sub('_', xml_text(region.kind))};}}")
    if outlined.orientation:
        element.set("orientation", f"{outlined.orientation:g}")
    _add_outline(element, outlined.outline)
    for line, outline in outlined.lines:
        line_element = add_child(element, "TextLine", id=identifiers.keep(line.id, "line"))
        if line.direction:
            line_element.set("readingDirection", _DIRECTION_NAMES[line.direction])
        _add_outline(line_element, outline)
        if line.baseline is not None:
            add_child(line_element, "Baseline", points=format_points(line.baseline))
        _set_line_text(layout, line_element, line, (1, 1), identifiers)
    return element


def _set_line_text(
    layout: PageLayout, element: Element, line: TextLine, scale: tuple[float, float], identifiers: Identifiers
) -> None:
    """An old word in the place of a new one lends it its identifier and style."""
    old_words, outlines = children(element, "Word"), [word.outline / scale for word in line.words]
    old_text = main_text(element)
    # A reading takes the index of the one that it replaces, by which editors know it from a person's text.
    index = old_text.get("index") if old_text is not None and line.unchecked else None
    matches = match_words(old_words, layout.outline, outlines)
    remove(word for word in old_words if word not in matches)
    word_elements = []
    for word, outline, word_element in zip(line.words, outlines, matches, strict=True):
        if word_element is None:
            word_element = add_child(element, "Word", id=identifiers.new("word"))
        remove(children(word_element, "AlternativeImage", "Coords", "Glyph"))
        word_element.attrib.pop("custom", None)  # It may hold the old word's place in the line.
        _add_outline(word_element, outline)
        word_element.insert(0, word_element[-1])
        _set_text(word_element, word.text, word.confidence)
        word_elements.append(word_element)
    move_before(element, word_elements, "TextEquiv", *_AFTER_TEXT)
    text_equiv = _set_text(element, line.text, line.confidence)
    if index not in (None, "0"):
        text_equiv.set("index", index)
    if "offset:" in element.get("custom", ""):
        element.set("custom", _CUSTOM_SPAN.sub("", element.get("custom")).strip())


def _add_outline(element: Element, outline: np.ndarray) -> None:
    if not _is_before_2013(element):
        add_child(element, "Coords", points=format_points(outline))
        return
    coordinates = add_child(element, "Coords")
    for x, y in np.rint(outline).astype(int).tolist():
        add_child(coordinates, "Point", x=x, y=y)


def _set_text(element: Element, text: str, confidence: float | None) -> Element:
    remove(children(element, "TextEquiv"))
    text_equiv, text = add_child(element, "TextEquiv"), xml_text(text)
    if _is_before_2013(element):
        add_child(text_equiv, "PlainText", text)
    elif confidence is not None:
        text_equiv.set("conf", f"{confidence:.4f}")
    add_child(text_equiv, "Unicode", text)
    # A region has its UserDefined and Labels before its lines.
    following = ("TextStyle",) if local_name(element).endswith("Region") else _AFTER_TEXT
    move_before(element, [text_equiv], *following)
    return text_equiv


def _is_before_2013(element: Element) -> bool:
    """Those versions list points as elements, require PlainText, and have no confidences."""
    return _version(element) < 2013


def _version(element: Element) -> int:
    """The year in the namespace."""
    year = re.search(r"/(20\d\d)-", element.tag)
    return int(year[1]) if year else 2013
