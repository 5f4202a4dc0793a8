"""A first pass over the inputs, to learn which pages there are, and so which images are not lines."""

# Paths are strings here, because folders can hold a million files.
# ruff: noqa: PTH112, PTH120

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from lstmnet.document import PAGE_SUFFIXES
from lstmnet.lines.folders import Folders
from lstmnet.lines.page_files import MULTI_PAGE_SUFFIXES
from lstmnet.lines.sources.lists import read_lists

if TYPE_CHECKING:
    from lstmnet.lines.sources.page_set import PageSet
    from lstmnet.lines.sources.pages import PageFile


class Inventory:
    """`pages` holds the PAGE, ALTO and hOCR files to read, by path.

    `duplicates` holds the paths of those that are left out, as another file describes the same page. A file
    that the user named is left out only of ground truth, which `transcribed` asks for. `workspaces` holds
    the paths of the pages that each named METS file lists.
    """

    def __init__(
        self, paths: Iterable[str | os.PathLike[str]], transcribed: bool = False, hidden: Iterable[str] = ()
    ) -> None:
        self.paths = [os.fspath(path) for path in paths]
        self.folders = Folders(hidden)
        self.pages: dict[str, PageFile] = {}
        self.duplicates: set[str] = set()
        self.workspaces: dict[str, list[str]] = {}
        self._page_set: PageSet | None = None
        named, in_folders, walked = [], [], []
        for path in self.paths:
            if os.path.isdir(path):
                for listing in self.folders.walk(path):
                    walked.append(listing.folder)
                    in_folders += [listing.prefix + name for name in listing.files if _may_hold_pages(name)]
            elif _may_hold_pages(path):
                named.append(path)
        self.lists = read_lists(self.paths, self.folders)
        self.listed = [path for each in self.lists.values() for path in each.files()]
        in_folders += [path for path in self.listed if _may_hold_pages(path)]
        self._walked = walked
        if named or in_folders:
            from lstmnet.lines.sources.page_set import PageSet  # It imports lxml.

            self._page_set = found = PageSet(named, in_folders, self.folders)
            found.leave_out_duplicates(walked, () if transcribed else named)
            self.pages, self.duplicates, self.workspaces = found.files, found.duplicates, found.workspaces

    def is_page_image(self, path: str) -> bool:
        """True also for a variant of a page's image, such as a binarized one or one in another format."""
        return self._page_set is not None and self._page_set.has_image(path)

    def described_pages(self, book: str) -> dict[int | None, list[str]]:
        """For a TIFF or a PDF, the files that describe each frame. Under None are those that state none."""
        return self._books.get(os.path.realpath(book), {}) if self.pages else {}

    def book_of(self, path: str) -> str | None:
        """The TIFF or PDF among the inputs that the file at `path` describes pages of."""
        image = self.pages[path].images[0]
        if image is None or not image.lower().endswith(MULTI_PAGE_SUFFIXES):
            return None
        places = {os.path.realpath(image), os.path.realpath(os.path.dirname(image))}
        return image if places & self._real_inputs else None

    @cached_property
    def _real_inputs(self) -> set[str]:
        return set(map(os.path.realpath, (*self.paths, *self._walked)))

    @cached_property
    def _books(self) -> dict[str, dict[int | None, list[str]]]:
        books: dict[str, dict[int | None, list[str]]] = {}
        for path, file in self.pages.items():
            for image, header in zip(file.images, file.headers, strict=True):
                if image and image.lower().endswith(MULTI_PAGE_SUFFIXES):
                    books.setdefault(os.path.realpath(image), {}).setdefault(header.frame, []).append(path)
        return books


def _may_hold_pages(name: str) -> bool:
    return name.lower().endswith(PAGE_SUFFIXES)
