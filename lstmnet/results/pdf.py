"""Searchable PDFs: the pages of a PDF as they are, or page images, under an invisible text layer."""

import logging
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count, groupby
from pathlib import Path

import pikepdf

from lstmnet.document import Page
from lstmnet.document.pdf import GlyphlessFont, add_layers, text_layer
from lstmnet.errors import InputError
from lstmnet.imaging.page_cache import CachedPage
from lstmnet.lines.page_files import is_pdf, open_pages
from lstmnet.lines.page_image import PageImage
from lstmnet.results.destination import Destination
from lstmnet.results.pdf_images import add_image_page
from lstmnet.results.pdf_seal import is_sealed, sealed
from lstmnet.storage import MEGABYTE

_PART_BYTES = 8 * MEGABYTE  # Of images. pikepdf holds new ones in memory until their file is saved.

logging.getLogger("pikepdf").addHandler(logging.NullHandler())  # It tells of damage that has been reported.


def write_pdfs(pages: Iterable[Page], destination: Destination, overwrite_text: bool) -> None:
    """One PDF of all `pages`, or into a folder one for each image file and PDF."""
    writer = _Writer(overwrite_text)
    if destination.is_folder:
        for source, group in groupby(pages, _file_of):
            path = destination.claim(destination.place(source, ".pdf"))
            writer.write(group, destination, path, [source])
    else:
        writer.write(
            pages, destination, destination.path, destination.scan_files() if destination.path else []
        )
    if writer.left_alone:
        message = "Pages left alone, as they have text: %d. --overwrite-text reads them too."
        logging.getLogger("lstmnet").info(message, writer.left_alone)


class _Writer:
    def __init__(self, overwrite_text: bool) -> None:
        self._overwrite_text = overwrite_text
        self.left_alone = 0

    def write(
        self, pages: Iterable[Page], destination: Destination, path: Path | None, scans: list[str]
    ) -> None:
        """An earlier result may be the last copy of its scans, so it must be of the same `scans` to go."""
        key = zlib.crc32(ascii([(Path(each).name, os.path.getsize(each)) for each in scans]).encode())  # noqa: PTH202
        destination.write(self._content(pages, key, path or "stdout"), path, partial(is_sealed, key=key))

    def _content(self, pages: Iterable[Page], key: int, name: object) -> Iterator[bytes]:
        with tempfile.TemporaryDirectory(prefix="lstmnet") as folder:
            paths = (Path(folder, f"{number}.pdf") for number in count())
            parts: list[Path] = []
            for source, group in groupby(pages, lambda page: is_pdf(_file_of(page)) and _file_of(page)):
                parts += self._parts(source or None, group, paths)
            if not parts:
                raise InputError("nothing to write, as no page could be read", "see the causes above", name)
            yield from sealed(parts[0] if len(parts) == 1 else _joined(parts, next(paths)), key)

    def _parts(self, source: str | None, pages: Iterable[Page], paths: Iterator[Path]) -> Iterable[Path]:
        return [self._from_pdf(source, pages, next(paths))] if source else _from_images(pages, paths)

    def _from_pdf(self, source: str, pages: Iterable[Page], path: Path) -> Path:
        """All of `source`, also the pages that were not read."""
        from lstmnet.imaging.pdf import PdfFile

        font, layers, file = GlyphlessFont(), {}, PdfFile(source)
        for page in pages:
            if not self._overwrite_text and file.has_text(page.frame or 0):
                self.left_alone += 1
            else:
                layers[page.frame or 0] = text_layer(page, font, *file.view(page.frame or 0))
        try:
            with pikepdf.open(source) as pdf:
                if len(pdf.pages) != len(file.frames):  # qpdf drops those that a damaged file lacks.
                    frames = [frame for frame in file.frames if not file.is_missing(frame)]
                    if len(pdf.pages) != len(frames):
                        raise pikepdf.PdfError
                    layers = {number: layers.get(frame, b"") for number, frame in enumerate(frames)}
                add_layers(pdf, layers, font, self._overwrite_text)
                if pdf.is_encrypted:  # It needs no password, but restricts what its readers may do.
                    pdf.save(path, encryption=True, fix_metadata_version=False)
                else:
                    _save(pdf, path)
        except (pikepdf.PdfError, pikepdf.PasswordError) as error:
            raise InputError(
                "is too damaged to add text to", "export or download it again", source
            ) from error
        return path


def _from_images(pages: Iterable[Page], paths: Iterator[Path]) -> Iterator[Path]:
    images = _with_images(pages)
    while True:
        font, held = GlyphlessFont(), 0
        layers: dict[int, bytes] = {}
        with pikepdf.new() as pdf:
            for number, (page, image) in enumerate(images):
                held += add_image_page(pdf, page, image)
                layers[number] = text_layer(page, font, list(map(float, pdf.pages[-1].mediabox.as_list())))
                if held > _PART_BYTES:
                    break
            if not held:
                return
            add_layers(pdf, layers, font, overwrite=False)
            _save(pdf, path := next(paths), min_version="1.5")  # For JPEG 2000.
        yield path


def _with_images(pages: Iterable[Page]) -> Iterator[tuple[Page, PageImage]]:
    for source, group in groupby(pages, _file_of):
        file = CachedPage(partial(open_pages, source), line_count=2**31)  # Open for all pages of a TIFF.
        yield from ((page, PageImage(page, file=None if page.frame is None else file)) for page in group)


def _save(pdf: pikepdf.Pdf, path: Path, min_version: str = "") -> None:
    """Every stream is copied as it is."""
    pdf.save(
        path,
        min_version=min_version,
        compress_streams=False,
        stream_decode_level=pikepdf.StreamDecodeLevel.none,
        fix_metadata_version=False,
    )


def _joined(parts: list[Path], path: Path) -> Path:
    """Unlike `pages.extend`, a job of qpdf copies from file to file."""
    job = {"empty": "", "pages": [{"file": str(part)} for part in parts], "outputFile": str(path)}
    pikepdf.Job(job | {"streamData": "preserve", "noWarn": ""}).run()
    return path


def _file_of(page: Page) -> str:
    assert page.image is not None
    return page.image
