"""Finding the page images in the files and folders that a user names."""

# Paths are strings here, as in `lines.folders`.
# ruff: noqa: PTH112

import os
from collections.abc import Iterable, Iterator

from lstmnet.document import PAGE_SUFFIXES
from lstmnet.imaging.decoding import IMAGE_SUFFIXES
from lstmnet.lines.folders import Folders, split_suffix
from lstmnet.lines.page_files import MULTI_PAGE_SUFFIXES, PDF
from lstmnet.lines.page_lines import OnPage
from lstmnet.lines.scans import Scan, scans_in
from lstmnet.lines.sources.pairs import LineFiles


def find_scans(paths: Iterable[str | os.PathLike[str]]) -> Iterator[Scan]:
    """Every page of the images, TIFFs and PDFs among `paths`, in name order. Nothing is decoded.

    A PAGE, ALTO or hOCR file stands for its images if it is named, and is ignored in a folder. What cannot
    be read comes as a scan whose `pixels` raise the error.
    """
    folders, names = Folders(), [os.fspath(path) for path in paths]
    named = set(map(os.path.realpath, names))
    for path in names:
        if os.path.isdir(path):
            for file in scan_files(path, folders):
                yield from scans_in(file) if file.lower().endswith(MULTI_PAGE_SUFFIXES) else [Scan.of(file)]
        elif described := _described(path, folders):  # `folder/*` names their images too.
            yield from (scan for scan in described if not _is_image_among(scan, named))
        else:
            yield from scans_in(path)


def _is_image_among(scan: Scan, real_paths: set[str]) -> bool:
    image = scan.page_image.page.image
    return image is not None and os.path.realpath(image) in real_paths


def scan_files(top: str, folders: Folders) -> Iterator[str]:
    """The images and PDFs in a folder and below it."""
    for listing in folders.walk(top):
        if listing.problem:
            yield listing.folder
        variants = LineFiles(listing, every_format=True)
        for name in listing.files:
            stem, suffix = split_suffix(name)
            if suffix == PDF or (suffix in IMAGE_SUFFIXES and variants.is_best(name, stem)):
                yield listing.prefix + name


def _described(path: str, folders: Folders) -> list[Scan]:
    if not path.lower().endswith(PAGE_SUFFIXES):
        return []
    from lstmnet.lines.sources.pages import open_page  # It imports lxml.

    file = open_page(path, folders)
    lines = file.lines(transcribed=False) if file else ()
    return list(map(Scan, dict.fromkeys(line.page_image for line in lines if isinstance(line, OnPage))))
