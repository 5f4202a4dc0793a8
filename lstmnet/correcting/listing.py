"""Dividing a folder into sheets. Nothing is decoded, so a thousand scans take a moment."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lstmnet.cluster import blocks_of
from lstmnet.correcting.page_sheets import FindRegions, PageSheet
from lstmnet.correcting.pair_sheets import PairSheet
from lstmnet.correcting.sheets import Sheet, relative_name
from lstmnet.errors import InputError
from lstmnet.imaging.decoding import IMAGE_SUFFIXES, has_page_size, open_image
from lstmnet.lines.folders import TRANSCRIPTION, Listing, split_suffix
from lstmnet.lines.page_files import MULTI_PAGE_SUFFIXES, PDF
from lstmnet.lines.scans import Scan, scans_in
from lstmnet.lines.sources.inventory import Inventory
from lstmnet.lines.sources.pairs import LineFiles, without_variant

_LINES_A_SHEET = 50
_BYTES_OF_A_LINE = 200


def list_sheets(folder: Path, find: FindRegions) -> list[Sheet]:
    """The pages by the names of their images, with 2 before 10, and then the line images."""
    inventory = Inventory([folder], transcribed=True)  # So each page is in the file that `train` reads.
    pages: dict[str, Sheet] = {}
    pairs: list[Sheet] = []
    for path, file in inventory.pages.items():
        for number, (image, header) in enumerate(zip(file.images, file.headers, strict=True)):
            if path not in inventory.duplicates and number not in file.left_out:
                name = relative_name(image or path, folder)
                if header.frame is not None and name.lower().endswith(MULTI_PAGE_SUFFIXES):
                    name += f"#{header.frame + 1}"
                if name in pages:  # Files for the two halves of a double page.
                    name += f" ({relative_name(path, folder)}, {number + 1})"
                pages[name] = PageSheet(folder, name, find, file, number)
    for listing in inventory.folders.walk(str(folder)):
        lines = {}
        for image, transcription in _images(listing):
            is_described = inventory.is_page_image(image)
            if not is_described and _is_line(image, transcription):
                lines[image] = transcription
                continue
            scans = list(scans_in(image)) if image.lower().endswith(MULTI_PAGE_SUFFIXES) else [Scan.of(image)]
            if is_described and len(scans) == 1:  # But some pages of a book may have no file yet.
                continue
            for scan in scans:
                name = relative_name(scan.source, folder)
                pages.setdefault(name, PageSheet(folder, name, find, scan))
        ordered = sorted(lines.items(), key=lambda pair: _natural_key(pair[0]))
        pairs += [PairSheet(folder, dict(block)) for block in blocks_of(ordered, _LINES_A_SHEET)]
    if not pages and not pairs:
        raise InputError("holds nothing to correct", "put scans, PDFs, PAGE or ALTO files in it", folder)
    return [pages[name] for name in sorted(pages, key=_natural_key)] + pairs


def _images(listing: Listing) -> Iterator[tuple[str, str]]:
    """Each image or PDF, with the path that its .gt.txt has or would have."""
    files = LineFiles(listing, every_format=False)
    for name in listing.files:
        stem, suffix = split_suffix(name)
        if suffix == PDF or (suffix in IMAGE_SUFFIXES and files.is_best(name, stem)):
            new = listing.prefix + without_variant(stem) + TRANSCRIPTION
            yield listing.prefix + name, files.find(stem, TRANSCRIPTION) or new


def _is_line(image: str, transcription: str) -> bool:
    """A short text spares opening the image. A long one may be that of a whole page."""
    if image.lower().endswith(PDF):
        return False
    try:
        if os.path.lexists(transcription) and os.lstat(transcription).st_size <= _BYTES_OF_A_LINE:
            return True
        with Path(image).open("rb") as file:
            opened = open_image(file)
            return not has_page_size(opened.size) and not getattr(opened, "is_animated", False)
    except (InputError, OSError):
        return False  # Its page will say what is wrong.


def _natural_key(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]
