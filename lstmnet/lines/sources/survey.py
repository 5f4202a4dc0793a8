"""A first look at the inputs: which pages there are, and so which images are not lines."""

# Paths are strings here, because folders can hold a million files.
# ruff: noqa: PTH100, PTH112

import os
from collections.abc import Iterable, Iterator

from lstmnet.lines.folders import TRANSCRIPTION, Folders, split_suffix
from lstmnet.lines.line import Line
from lstmnet.lines.pages.page import CREATOR, Page
from lstmnet.lines.sources.pairs import without_version

XML = ".xml"


class Survey:
    """`pages` holds, by path, the PAGE and ALTO files to read; `repeats` those that others stand for."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.paths = [os.fspath(path) for path in paths]
        self.folders = Folders()
        self.pages: dict[str, Page] = {}
        named, found, walked = [], [], set()
        for path in self.paths:
            if os.path.isdir(path):
                for listing in self.folders.walk(path):
                    walked.add(os.path.abspath(listing.folder))
                    found += [listing.prefix + name for name in listing.files if name[-4:].lower() == XML]
            elif path.lower().endswith(XML):
                named.append(path)
        if named or found:
            from lstmnet.lines.pages.documents import open_page

            opened = (open_page(path, self.folders) for path in (*named, *found))
            self.pages = {page.path: page for page in opened if page}
        pages = [self.pages[path] for path in dict.fromkeys(found) if path in self.pages]
        pairs = (page for page in pages if self._is_pair(page, walked))
        self.repeats = {page.path for page in (*pairs, *_in_the_lesser_format(pages))}
        for path in self.repeats:
            del self.pages[path]
        self._page_images = {_key(page.image) for page in self.pages.values() if page.image}

    def is_page_image(self, path: str) -> bool:
        """True also for another version of the same page, or the same in another image format."""
        return bool(self._page_images) and _key(path) in self._page_images

    def _is_pair(self, page: Page, walked: set[str]) -> bool:
        """Whether `page` only describes a line image that has a transcription of its own."""
        folder, stem = os.path.split(_key(page.image or ""))
        is_read = page.image is not None and folder in walked
        return is_read and bool(self.folders.find(folder, stem + TRANSCRIPTION)) and len(_lines([page])) <= 1


def _key(image: str) -> str:
    return without_version(split_suffix(os.path.abspath(image))[0])


def _in_the_lesser_format(pages: list[Page]) -> Iterator[Page]:
    """Of the images that both formats describe. PAGE wins a tie, because it always has polygons."""
    by_image: dict[str, dict[str, list[Page]]] = {}
    for page in pages:
        if page.image:
            by_image.setdefault(_key(page.image), {}).setdefault(page.header.format, []).append(page)
    for by_format in by_image.values():
        if len(by_format) > 1:
            yield from min(by_format["alto"], by_format["page"], key=_worth)


def _worth(pages: list[Page]) -> tuple[int, ...]:
    lines = _lines(pages)
    transcribed = sum(bool(line.text) for line in lines)
    is_ours = pages[0].header.creator == CREATOR  # What we recognized must not displace a transcription.
    return transcribed > 0, not is_ours, transcribed, sum(not line.problem for line in lines)


def _lines(pages: list[Page]) -> list[Line]:
    from lstmnet.lines.pages.documents import page_lines

    # On a copy, since a page counts its lines to know when its image can go.
    return [line for page in pages for line in page_lines(Page(page.path, page.header, page.image), False)]
