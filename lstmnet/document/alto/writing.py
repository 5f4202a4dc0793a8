"""Writing new ALTO files, and new text into old ones."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from lxml import etree

from lstmnet.document import provenance
from lstmnet.document.alto.reading import BLOCK_BY_CONTENT, BOX_ATTRIBUTES, AltoLayout
from lstmnet.document.identifiers import Identifiers
from lstmnet.document.model import CREATOR, Origin, Page, TextLine, Word, bounds
from lstmnet.document.xml_reading import Element, child, children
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

_NAMESPACE = "http://www.loc.gov/standards/alto/ns-v4#"
_SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation"
_STEPS = ("OCRProcessing", "Processing")
_HYPHENS = "-\u2010¬⸗="
_ATTRIBUTES_OF_OLD_TEXT = ("SUBS_TYPE", "SUBS_CONTENT", "CC", "CS", "WC")


def write(page: Page, folder: Path | None = None, origin: Origin | None = None) -> bytes:
    """A new file, which names its image as seen from `folder`. Its blocks stand in reading order."""
    image, width, height = describe_image(page, folder)
    identifiers = Identifiers()
    identifiers.reserve(page)
    root = etree.Element(etree.QName(_NAMESPACE, "alto"), nsmap={None: _NAMESPACE})
    description = add_child(root, "Description")
    add_child(description, "MeasurementUnit", "pixel")
    add_child(add_child(description, "sourceImageInformation"), "fileName", image)

    kinds = dict.fromkeys(region.kind for region in page.regions if region.kind)
    tag_ids = {kind: identifiers.new("tag") for kind in kinds}
    if tag_ids:
        tags = add_child(root, "Tags")
        for kind, tag_id in tag_ids.items():
            add_child(tags, "OtherTag", ID=tag_id, LABEL=xml_text(kind))

    page_element = add_child(add_child(root, "Layout"), "Page", ID=identifiers.new("page"))
    page_element.attrib.update(
        {"PHYSICAL_IMG_NR": str((page.frame or 0) + 1), "WIDTH": str(width), "HEIGHT": str(height)}
    )
    space = add_child(page_element, "PrintSpace", HPOS=0, VPOS=0, WIDTH=width, HEIGHT=height)
    layout, outlined = AltoLayout(root), list(outlined_regions(page))
    for region in outlined:
        add_block(layout, space, region, tag_ids, identifiers)
    _sign(root, origin or Origin(), identifiers, unchecked_elements(outlined, layout.line_elements))
    return serialize(root, indent=True)


def update(root: Element, pages: Sequence[Page], folder: Path | None, origin: Origin) -> None:
    """Put the text of `pages` into the tree that they were read from."""
    layout, identifiers = AltoLayout(root), identifiers_in(root)
    changed, unchecked, one_by_one = layout.changes(pages)
    _refer_to_lines(root, changed, identifiers)
    for page in pages:
        for line in page.lines:
            if (element := layout.line_elements[line.index]) in changed:
                _set_line_text(layout, element, line, page.scale, identifiers)
                for each in (element, *element.iterancestors()):
                    each.attrib.pop("CS", None)  # The correction status of the old text.
    description = child_or_new(root, "Description", "Styles", "Tags", "ReadingOrder", "Layout")
    if not len(description):  # The unit is required here. Before version 3 it was mm10 unless stated.
        is_scaled = _major_version(root) < 3 and any(page.scale != (1, 1) for page in pages)
        add_child(description, "MeasurementUnit", "mm10" if is_scaled else "pixel")
    if pages and (name := updated_image_name(pages[0], folder)):
        source = child_or_new(description, "sourceImageInformation", *_STEPS)
        child_or_new(source, "fileName", "fileIdentifier", "documentIdentifier").text = name
    _sign(root, origin, identifiers, unchecked, one_by_one)


def _refer_to_lines(root: Element, changed: dict[Element, TextLine], identifiers: Identifiers) -> None:
    """Where the reading order names a String or Glyph that is about to go, let it name its line."""
    if not (references := root.findall("{*}ReadingOrder//{*}*[@REF]")):
        return
    lines = {part.get("ID"): line for line in changed for part in line.iter("{*}String", "{*}Glyph")}
    for reference in references:
        names = reference.get("REF").split()
        for line in (lines[name] for name in names if name in lines):
            line.set("ID", line.get("ID") or identifiers.new("line"))
        names = [lines[name].get("ID") if name in lines else name for name in names]
        reference.set("REF", " ".join(dict.fromkeys(names)))


def _sign(
    root: Element,
    origin: Origin,
    identifiers: Identifiers,
    unchecked: Sequence[Element],
    one_by_one: bool = False,
) -> None:
    """Name the program and the model in the description, and record the `unchecked` lines."""
    description = child_or_new(root, "Description")
    ours = [
        step for step in children(description, *_STEPS) if provenance.has_statement(" ".join(step.itertext()))
    ]
    name = ours[0].get("ID") if ours else None  # Other elements may refer to it.
    remove(ours)
    if _major_version(root) >= 4 and "alto-4-0" not in root.get(_SCHEMA_LOCATION, ""):
        step = add_child(description, "Processing", ID=name or identifiers.new("processing"))
    else:
        processing = add_child(description, "OCRProcessing", ID=name or identifiers.new("processing"))
        move_before(description, [processing], "Processing")
        step = add_child(processing, "ocrProcessingStep")
    note = add_child(step, "processingStepDescription", f"{xml_text(provenance.statement(origin))}\n")
    if origin.model:
        add_child(step, "processingStepSettings", f"model: {xml_text(origin.model)}")
    software = add_child(step, "processingSoftware")
    add_child(software, "softwareName", CREATOR)
    if origin.version:
        add_child(software, "softwareVersion", origin.version)
    note.text += str(AltoLayout(root).new_record(unchecked, one_by_one))


def _major_version(root: Element) -> int:
    return next((version for version in (2, 3, 4, 5) if f"ns-v{version}" in root.tag), 1)


def add_block(
    layout: AltoLayout,
    parent: Element,
    outlined: OutlinedRegion,
    tag_ids: dict[str, str],
    identifiers: Identifiers,
) -> None:
    region = outlined.region
    name = BLOCK_BY_CONTENT.get(region.content, "Illustration")
    block = add_child(
        parent, name, ID=identifiers.keep(region.id, "block"), **_box_attributes(outlined.outline)
    )
    if name in ("Illustration", "ComposedBlock"):
        block.set("TYPE", region.content.lower())
    if region.kind:
        block.set("TAGREFS", tag_ids[region.kind])
    if outlined.orientation:
        block.set("ROTATION", f"{outlined.orientation:g}")
    if region.outline is not None:
        _add_polygon(block, region.outline)
    for line, outline in outlined.lines:
        element = add_child(
            block, "TextLine", ID=identifiers.keep(line.id, "line"), **_box_attributes(outline)
        )
        if line.baseline is not None:
            element.set("BASELINE", format_points(line.baseline))
        if line.direction:
            element.set("BASEDIRECTION", line.direction)
        _add_polygon(element, outline)
        _set_line_text(layout, element, line, (1, 1), identifiers)


def _add_polygon(element: Element, outline: np.ndarray) -> None:
    add_child(add_child(element, "Shape"), "Polygon", POINTS=format_points(outline))


def _set_line_text(
    layout: AltoLayout, element: Element, line: TextLine, scale: tuple[float, float], identifiers: Identifiers
) -> None:
    """An old String in the place of a new word lends it its identifier and style."""
    old_strings, hyphen = children(element, "String"), child(element, "HYP")
    # ALTO has text only in Strings, and wants one in every line. Without words, one takes the whole line.
    words = line.words or [
        Word(line.text.strip(), np.empty((0, 2)) if line.outline is None else line.outline)
    ]
    outlines = [word.outline / scale for word in words]
    single_words = [string for string in old_strings if len(string.get("CONTENT", "").split()) == 1]
    strings = match_words(single_words if line.words else [], layout.outline, outlines)
    remove(part for part in children(element, "String", "SP", "HYP") if part not in strings)
    for index, (word, outline, string) in enumerate(zip(words, outlines, strings, strict=True)):
        if index:
            add_child(element, "SP")
        if string is None:
            string = add_child(element, "String", ID=identifiers.new("string"))
        _set_word(string, word, outline)
        move_before(element, [string])
    last = xml_text(words[-1].text)
    if hyphen is not None and len(last) > 1 and last[-1] in _HYPHENS:
        element[-1].set("CONTENT", last[:-1])
        add_child(element, "HYP", CONTENT=last[-1])


def _set_word(string: Element, word: Word, outline: np.ndarray) -> None:
    remove(children(string, "Shape", "ALTERNATIVE", "Glyph"))
    for name in _ATTRIBUTES_OF_OLD_TEXT:
        string.attrib.pop(name, None)
    string.attrib.update(_box_attributes(outline) | {"CONTENT": xml_text(word.text)})
    if word.confidence is not None:
        string.set("WC", f"{word.confidence:.4f}")


def _box_attributes(points: np.ndarray) -> dict[str, str]:
    if not len(points):
        return {}
    left, top, right, bottom = bounds(points)
    return dict(zip(BOX_ATTRIBUTES, map(str, (left, top, right - left, bottom - top)), strict=True))
