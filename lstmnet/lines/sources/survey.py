"""A first look at the inputs: which pages there are, and so which images are not lines."""

# ruff: noqa: PTH100, PTH112, PTH122

import os
from collections.abc import Iterable

from lstmnet.lines.folders import Folders
from lstmnet.lines.pages.page import Page

XML = ".xml"


class Survey:
    """`pages` holds, by path, the PAGE and ALTO files to read; `repeats` those that another stands for."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.paths = [os.fspath(path) for path in paths]
        self.folders = Folders()
        self.pages: dict[str, Page] = {}
        self.repeats: set[str] = set()
        named, found = [], []
        for path in self.paths:
            if os.path.isdir(path):
                for listing in self.folders.walk(path):
                    found += [listing.prefix + name for name in listing.files if name[-4:].lower() == XML]
            elif path.lower().endswith(XML):
                named.append(path)
        if named or found:
            from lstmnet.lines.pages.documents import open_page

            opened = (open_page(path, self.folders) for path in (*named, *found))
            self.pages = {page.path: page for page in opened if page}
        self._page_images = {_without_suffix(page.image) for page in self.pages.values() if page.image}
        self._drop_repeats([self.pages[path] for path in dict.fromkeys(found) if path in self.pages])

    def is_page_image(self, path: str) -> bool:
        """True also for the same page in another image format."""
        return bool(self._page_images) and _without_suffix(path) in self._page_images

    def _drop_repeats(self, pages: list[Page]) -> None:
        """Of an image that both formats describe, keep the one with more text, then more lines, then PAGE."""
        by_image: dict[str, dict[str, list[Page]]] = {}
        for page in pages:
            if page.image:
                by_image.setdefault(os.path.realpath(page.image), {}).setdefault(
                    page.header.format, []
                ).append(page)
        for by_format in by_image.values():
            if len(by_format) > 1:
                self.repeats.update(
                    page.path for page in min(by_format["alto"], by_format["page"], key=_worth)
                )
        for path in self.repeats:
            del self.pages[path]


def _without_suffix(image: str) -> str:
    return os.path.splitext(os.path.abspath(image))[0]


def _worth(pages: list[Page]) -> tuple[int, int]:
    from lstmnet.lines.pages.documents import page_lines

    lines = [line for page in pages for line in page_lines(Page(page.path, page.header, page.image), False)]
    return sum(bool(line.text) for line in lines), sum(not line.problem for line in lines)
