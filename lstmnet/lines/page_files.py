"""Files that hold the images of pages: an image, a multi-page TIFF or a PDF."""

from __future__ import annotations

import threading
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from PIL import Image

from lstmnet.imaging.decoding import open_image, page_numbers
from lstmnet.storage import MAX_IMAGE_BYTES, read_bytes, unreadable

if TYPE_CHECKING:
    from lstmnet.imaging.pdf import PdfFile

PDF = ".pdf"
MULTI_PAGE_SUFFIXES = (".tif", ".tiff", PDF)

OpenFile: TypeAlias = "ImageFile | PdfFile"
_SNIFFED_BYTES = 1024  # Readers of PDF allow so much before its header.


class ImageFile:
    """An open image file. The pages of a TIFF share one, because finding a page reads all those before it."""

    def __init__(self, source: str | bytes | Image.Image) -> None:
        if isinstance(source, str) and _start(source).startswith((b"II", b"MM")):
            # A TIFF may be a whole book, so it stays on the disk. libtiff seeks behind any buffer's back.
            file = Path(source).open("rb", buffering=0)  # noqa: SIM115
            weakref.finalize(self, file.close)
            source = open_image(file)
        self._content = read_bytes(source, MAX_IMAGE_BYTES) if isinstance(source, str) else source
        self._image = self._opened()
        self._mode = self._image.mode
        self.frames = page_numbers(self._image)
        self.lock = threading.Lock()

    def at(self, frame: int) -> Image.Image:
        """The caller holds the lock while it uses the image."""
        if self._image.format == "TIFF":
            self._image.seek(frame)  # `page_numbers` has been there, so this cannot fail.
        elif self._image.mode != self._mode:  # It was decoded in grey.
            self._image = self._opened()
        return self._image

    def _opened(self) -> Image.Image:
        return open_image(self._content) if isinstance(self._content, bytes) else self._content


def open_pages(source: str | bytes | Image.Image) -> OpenFile:
    """Open a path or a file's bytes, and decode nothing."""
    if isinstance(source, Image.Image) or not is_pdf(source):
        return ImageFile(source)
    from lstmnet.imaging.pdf import PdfFile  # It imports PDFium.

    return PdfFile(source)


def is_pdf(source: str | bytes) -> bool:
    if isinstance(source, bytes):
        return source.startswith(b"%PDF-")
    start = _start(source)
    return start.startswith(b"%PDF-") or (source.lower().endswith(PDF) and b"%PDF-" in start)


def _start(path: str) -> bytes:
    try:
        with Path(path).open("rb", buffering=0) as file:
            return file.read(_SNIFFED_BYTES)
    except OSError as error:
        raise unreadable(error) from error
