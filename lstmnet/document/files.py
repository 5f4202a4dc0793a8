"""Reading and updating a PAGE, ALTO or hOCR file, whichever it is."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lxml import etree

from lstmnet.document import alto, hocr, mets, page_xml
from lstmnet.document.layout import Layout
from lstmnet.document.model import Header, Origin, Page
from lstmnet.document.xml_reading import Element, local_name
from lstmnet.document.xml_writing import serialize
from lstmnet.errors import InputError
from lstmnet.storage import MAX_XML_BYTES, decode_text, read_bytes, unreadable

_LAYOUT_BY_ROOT: dict[str, type[Layout]] = {"PcGts": page_xml.PageLayout, "alto": alto.AltoLayout}
_NOTHING_EXTERNAL = {"resolve_entities": "internal", "load_dtd": False, "no_network": True}
_CHUNK_BYTES = 4096
_SNIFFED_BYTES = 65_536
_PAGE_TAG = re.compile(rb"<(?:[\w.-]+:)?Page[\s/>]")
_PAGE_ROOT = re.compile(rb"<(?:[\w.-]+:)?(?:PcGts|alto)[\s>]")
_HOCR_PAGE = re.compile(rb"""<\w+\s[^<>]*class\s*=\s*["']?[\w\s]*\bocr_page\b""", re.IGNORECASE)


def read(path: str) -> Page:
    """The page of a file that holds one."""
    first, *others = read_pages(path)
    if others:
        raise InputError(f"describes {1 + len(others)} pages", "use read_pages", path)
    return first


def read_pages(path: str) -> list[Page]:
    """The pages, in the file's unit and with the name of their image as the file gives it."""
    pages = [page for layout in _layouts(_content(path)) for page in layout.pages()]
    sources = [path] if len(pages) == 1 else [f"{path}#{index + 1}" for index in range(len(pages))]
    return [replace(page, source=source, file=path) for page, source in zip(pages, sources, strict=True)]


def read_headers(path: str) -> list[Header]:
    """One for each page; none for a file of another kind. Of a single page, only the start is parsed."""
    try:
        if not path.lower().endswith((".xml", ".hocr")) and not _HOCR_PAGE.search(_start(path)):
            return []
        content = _content(path)
        if not _is_hocr(content):
            root = _parse_start(content)
            if root is not None and local_name(root) not in _LAYOUT_BY_ROOT:
                return []
            if root is not None and len(_PAGE_TAG.findall(_as_ascii(content))) < 2:
                return _LAYOUT_BY_ROOT[local_name(root)](root).headers()
        return [header for layout in _layouts(content) for header in layout.headers()]
    except (InputError, etree.XMLSyntaxError):
        return [Header("page")]  # `read_pages` will say what is wrong.


def read_workspace(path: str) -> list[list[str]]:
    """The addresses of the files of each page of a METS file. Empty for any other file."""
    try:
        if not re.search(rb"<(?:[\w.-]+:)?mets[\s>]", _start(path)):
            return []
        return mets.files_by_page(_parse_xml(_content(path)))
    except InputError:
        return []


def update(path: str, *pages: Page, folder: Path | None = None, origin: Origin | None = None) -> bytes:
    """The PAGE or ALTO file with the text of `pages`, which were read from it, for writing into `folder`.

    A line is rewritten if it was recognized, or if its text differs from the file's. Clearing a line's
    `unchecked` confirms that line alone.
    """
    return updated(editable_layout(path).root, pages, folder, origin)


def editable_layout(path: str) -> Layout:
    root = _parse_xml(_content(path))
    if local_name(root) not in _LAYOUT_BY_ROOT:
        raise InputError("is neither PAGE nor ALTO", "write a new file instead")
    return _LAYOUT_BY_ROOT[local_name(root)](root)


def updated(root: Element, pages: Sequence[Page], folder: Path | None, origin: Origin | None) -> bytes:
    """As `update`, for the tree of an `editable_layout`."""
    {"PcGts": page_xml, "alto": alto}[local_name(root)].update(root, pages, folder, origin or Origin())
    return serialize(root, indent=False)


def holds_ground_truth(path: str | os.PathLike[str], kept: Iterable[str] = ()) -> bool:
    """Whether replacing a PAGE, ALTO or hOCR file would lose anyone's work. False for any other file.

    It is safe to replace a file without regions, and one that is as we wrote it and has no typed text.
    `kept` holds the texts of typed lines that live on elsewhere, such as in the file's replacement.
    """
    path = os.fspath(path)
    if not Path(path).is_file():
        return False
    try:
        start = _start(path)
        if not _PAGE_ROOT.search(start) and not _HOCR_PAGE.search(start):
            return False
        layouts = _layouts(_content(path))
    except InputError:
        return True  # A damaged page may yet be repaired.
    kept = set(kept)
    for layout in layouts:
        pages = layout.pages()
        if not layout.is_as_written():
            if any(page.regions for page in pages):
                return True
        elif layout.has_text_outside_lines() or not typed_texts(pages) <= kept:
            return True
    return False


def typed_texts(pages: Iterable[Page]) -> set[str]:
    return {line.text for page in pages for line in page.lines if line.is_typed}


def _layouts(content: bytes) -> Sequence[Layout]:
    if _is_hocr(content):
        layouts: Sequence[Layout] = hocr.page_layouts(_parse_html(content))
    else:
        root = _parse_xml(content)
        layouts = [_LAYOUT_BY_ROOT[local_name(root)](root)] if local_name(root) in _LAYOUT_BY_ROOT else []
    if not layouts:
        raise InputError("is not PAGE, ALTO or hOCR", "give the files that describe the pages")
    return layouts


def _is_hocr(content: bytes) -> bool:
    start = _as_ascii(content[:_SNIFFED_BYTES])
    return b"ocr_page" in start and bool(_HOCR_PAGE.search(start))


def _parse_xml(content: bytes) -> Element:
    try:
        return etree.fromstring(content, etree.XMLParser(**_NOTHING_EXTERNAL))
    except etree.XMLSyntaxError as error:
        detail = " ".join(str(error.msg).split())[:120]
        raise InputError(f"is not well-formed XML ({detail})", "export it again") from error


def _parse_html(content: bytes) -> Element:
    text = decode_text(content)
    if not re.search(r"</(body|html|div)\s*>\s*(<!--[^<]*-->\s*)*\Z", text, re.IGNORECASE):
        raise InputError("is hOCR that is cut short", "export it again")  # The parser would accept it.
    return etree.fromstring(text.encode(), etree.HTMLParser(encoding="utf-8", no_network=True))


def _parse_start(content: bytes) -> Element | None:
    """The tree as far as the opening tag of the Page."""
    root, parser = None, etree.XMLPullParser(["start"], recover=True, **_NOTHING_EXTERNAL)
    for offset in range(0, len(content), _CHUNK_BYTES):
        parser.feed(content[offset : offset + _CHUNK_BYTES])
        for _, element in parser.read_events():
            root = element if root is None else root
            if local_name(element) == "Page" or local_name(root) not in _LAYOUT_BY_ROOT:
                return root
    return root


def _content(path: str) -> bytes:
    return read_bytes(path, MAX_XML_BYTES).lstrip()


def _start(path: str) -> bytes:
    """Enough to tell what kind of file it is, however large."""
    try:
        with Path(path).open("rb") as file:
            return _as_ascii(file.read(_SNIFFED_BYTES))
    except OSError as error:
        raise unreadable(error) from error


def _as_ascii(content: bytes) -> bytes:
    """For finding tags in UTF-16 as well."""
    return content.replace(b"\0", b"")
