"""Finding the images that a PAGE, ALTO or hOCR file describes."""

# Paths are strings here, as in `lines.folders`.
# ruff: noqa: PTH100, PTH118, PTH119

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

from lstmnet.document import Header
from lstmnet.errors import InputError
from lstmnet.imaging.decoding import IMAGE_SUFFIXES
from lstmnet.lines.folders import Folders, parent_of, split_suffix
from lstmnet.lines.page_files import MULTI_PAGE_SUFFIXES, PDF, open_pages

_IMAGE_FOLDER = re.compile(r"(.*[-_ ])?(images?|imgs?|scans?|jpe?gs?|pngs?|tiff?s?|jp2s?)", re.IGNORECASE)
_PAGE_FOLDER = re.compile(
    r"(.*[-_ ])?(page|pagexml|alto|hocr|xml|gt|ocr|fulltext|annotation|label|transcription)s?", re.IGNORECASE
)
_INNER_SUFFIXES = (
    ".alto",
    ".page",
    ".hocr",
    ".gt",
    ".pred",
    *IMAGE_SUFFIXES,
)  # As in X.alto.xml or X.jpg.xml.
_FIRST_NUMBERS = [f"{mark}{1:0{digits}}" for mark in ("_", "-", "") for digits in range(1, 6)]
_TREE_DEPTH = 2  # page/book/x.xml finds images/book/x.png.


def find_images(path: str, headers: list[Header], folders: Folders) -> tuple[list[Header], list[str | None]]:
    """The header and the image of each page of the file. A header whose image is missing says what is."""
    first = headers[0]
    if len(headers) == 1:
        return headers, [_find_image(path, first, folders)]
    if (first.is_result and first.format == "hocr") or any(
        each.image_name != first.image_name for each in headers
    ):
        return headers, [_find_image(path, each, folders, by_own_name=False) for each in headers]

    # One name for all pages: it is a TIFF or PDF of them all, or the first of a numbered series.
    image = _find_image(path, first, folders) or _find_image(path, first, folders, _FIRST_NUMBERS)
    if image is None or holds_several_pages(image):
        if any(each.frame is None for each in headers):
            headers = [replace(each, frame=number) for number, each in enumerate(headers)]
        return headers, [image] * len(headers)
    images: list[str | None] = list(_series(image, folders))
    if len(images) == len(headers):
        return headers, images
    lacking = [replace(each, image_name=f"for page {number}") for number, each in enumerate(headers[1:], 2)]
    return [first, *lacking], [image] + [None] * len(lacking)


def _find_image(
    path: str, header: Header, folders: Folders, numbers: Sequence[str] = ("",), by_own_name: bool = True
) -> str | None:
    """Try the path that the file states; then its name, its stem and the file's own, each with `numbers`."""
    (folder, own_name), stated_path = os.path.split(path), header.image_name
    name = stated_path.replace("\\", "/").rpartition("/")[2]
    suffix = split_suffix(name)[1]

    def at_stated_path() -> str | None:
        # We write paths from where the file really lies, which differs if its folder is a link.
        starts = (os.path.realpath(folder),) * stated_path.startswith("..") + (folder, parent_of(folder))
        paths = dict.fromkeys(each.removeprefix("file://") for each in (stated_path, unquote(stated_path)))
        return next(filter(None, (folders.find(start, each) for each in paths for start in starts)), None)

    # Other programs name a PDF though their lines lie on images made from it, so those come first.
    is_exact = (suffix in IMAGE_SUFFIXES and name != stated_path) or (suffix == PDF and header.is_result)
    if is_exact and (found := at_stated_path()):
        return found
    stems = [split_suffix(name)[0], split_suffix(unquote(name))[0], name]
    if by_own_name:
        own_stem = split_suffix(own_name)[0]
        inner_stem, inner_suffix = split_suffix(own_stem)
        stems += [own_stem, inner_stem] if inner_suffix in _INNER_SUFFIXES else [own_stem]
    stems = [stem + number for stem in dict.fromkeys(stems) if stem for number in numbers]

    def image_in(place: str) -> str | None:
        exact = folders.find(place, name) if suffix in IMAGE_SUFFIXES else None
        return exact or next(filter(None, (folders.find_image(place, stem) for stem in stems)), None)

    if found := next(filter(None, map(image_in, _places(folder, folders))), None):
        return found
    # Beside a folder named for its format, any other is likely to be of the same book, unless several fit.
    if _PAGE_FOLDER.fullmatch(os.path.basename(os.path.abspath(folder))):
        siblings = (each for each in _subfolders(parent_of(folder), folders) if "thumb" not in each.lower())
        if len(candidates := list(filter(None, map(image_in, siblings)))) == 1:
            return candidates[0]
    pdfs = (folders.find(place, stem + PDF) for place in _places(folder, folders) for stem in stems)
    return (at_stated_path() if suffix == PDF else None) or next(filter(None, pdfs), None)


def _places(folder: str, folders: Folders) -> Iterator[str]:
    """The folder, the one above, and the folders of images that lie in these or mirror them."""
    yield folder
    yield parent_of(folder)
    yield from _subfolders(folder, folders, _IMAGE_FOLDER)
    below: list[str] = []
    for _ in range(_TREE_DEPTH):
        for images in _subfolders(parent_of(folder), folders, _IMAGE_FOLDER):
            yield os.path.join(images, *below)
        below.insert(0, os.path.basename(os.path.abspath(folder)))
        folder = parent_of(folder)


def _subfolders(folder: str, folders: Folders, pattern: re.Pattern[str] | None = None) -> list[str]:
    listing = folders.listing(folder)
    return [listing.prefix + name for name in listing.folders if pattern is None or pattern.fullmatch(name)]


def holds_several_pages(image: str) -> bool:
    """True also for a file that cannot be opened, as all its pages share its problem."""
    try:
        return image.lower().endswith(MULTI_PAGE_SUFFIXES) and len(open_pages(image).frames) > 1
    except InputError:
        return True


def _series(first: str, folders: Folders) -> list[str]:
    """`first`, and the images beside it whose names differ only by a higher number at the end."""
    folder, name = os.path.split(first)
    stem, suffix = split_suffix(name)
    prefix, listing = stem.rstrip("0123456789"), folders.listing(folder)
    pattern = re.compile(f"{re.escape(prefix)}([0-9]+){re.escape(suffix)}", re.IGNORECASE)
    numbered = sorted((int(match[1]), each) for each in listing.files if (match := pattern.fullmatch(each)))
    names = [each for _, each in numbered]
    return [listing.prefix + each for each in names[names.index(name) :]] if name in names else [first]
