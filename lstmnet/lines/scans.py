"""Page images whose lines have yet to be found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Self

import numpy as np
from PIL import Image

from lstmnet.document import Page, Region
from lstmnet.errors import InputError
from lstmnet.imaging.page_cache import CachedPage
from lstmnet.lines.page_files import OpenFile, open_pages
from lstmnet.lines.page_image import PageImage
from lstmnet.lines.page_lines import OnPage, PageLine, page_lines


class Scan(OnPage):
    """An image, or one page of a TIFF or a PDF. Its `source` is scan.jpg or book.pdf#3."""

    __slots__ = ()

    @classmethod
    def of(
        cls, path: str, frame: int | None = None, file: CachedPage[OpenFile] | None = None, source: str = ""
    ) -> Self:
        """`frame` counts from 0, in a file of several pages. These may share the open `file`."""
        source = source or (path if frame is None else f"{path}#{frame + 1}")
        return cls(PageImage(Page(path, None, frame=frame, source=source), file=file))

    def pixels(self, colour: bool = False) -> np.ndarray:
        """Upright uint8 (height, width), or with `colour` perhaps (height, width, 3). They are not kept."""
        try:
            return self.page_image.peek(colour)
        except InputError as problem:
            raise problem.at(self.source) from problem

    def has_text(self) -> bool:
        """Whether this is a page of a PDF that has text, visible or not."""
        try:
            return self.page_image.has_text()
        except InputError as problem:
            raise problem.at(self.source) from problem

    def with_regions(
        self, regions: Sequence[Region], grey: np.ndarray | None = None
    ) -> tuple[PageImage, list[PageLine]]:
        """The page that has these regions, which are in pixels, and its lines in reading order.

        `grey` are the `pixels()`, which are then not decoded again for the lines.
        """
        indices = count()
        page = replace(self.page_image.to_pixels(), regions=regions, file="", header=None, scale=(1.0, 1.0))
        image = self.page_image.for_page(page.map_lines(lambda line: replace(line, index=next(indices))))
        lines = page_lines(image, transcribed=False)
        if grey is not None:
            image.hold(grey)
        return image, lines


def scans_in(name: str, content: bytes | Image.Image | None = None) -> Iterator[Scan]:
    """Each page of the file `name`, or of its `content`. A file that cannot be opened gives one scan."""
    opening = partial(open_pages, name if content is None else content)
    try:
        pages = len(opening().frames)
    except InputError:
        pages = 1  # Its pixels will say what is wrong.
    file = CachedPage(opening, pages)
    return (Scan.of(name, frame if pages > 1 else None, file) for frame in range(pages))
