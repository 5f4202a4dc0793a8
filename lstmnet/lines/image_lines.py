"""Line images that lie in a multi-page TIFF, or that may turn out to be pages."""

from typing import Self

import numpy as np
from PIL import Image

from lstmnet.errors import NotALineError
from lstmnet.imaging.decoding import decode, has_page_size
from lstmnet.imaging.page_cache import CachedPage
from lstmnet.lines.images import read_line_image
from lstmnet.lines.line import Line
from lstmnet.lines.page_files import ImageFile, OpenFile
from lstmnet.lines.scans import Scan


class FrameLine(Line):
    """A line in a page of a TIFF. The file stays open, as seeking a page anew reads all those before it."""

    __slots__ = ("file", "frame")
    frame: int | None  # None in a file of one image.
    file: CachedPage[OpenFile] | None

    def _pixels(self) -> np.ndarray:
        if self.file is None or self.frame is None:
            return read_line_image(self.paths[0], self._check)
        file = self.file.get(self.frame)
        assert isinstance(file, ImageFile)
        with file.lock:
            self._check(image := file.at(file.frames[self.frame]))
            return decode(image)

    def _check(self, image: Image.Image) -> None:
        pass


class LineOrScan(FrameLine):
    """An image that is read as a line, unless its size or its ink shows it to be a page."""

    __slots__ = ("_may_be_page", "_scan", "has_page_size")

    def __init__(self, line: Line) -> None:
        super().__init__(line.source, line.text, line.problem, line.paths)
        self.frame, self.file = (line.frame, line.file) if isinstance(line, FrameLine) else (None, None)
        self.has_page_size = False  # Known once it has been asked for its pixels.
        self._may_be_page = True
        self._scan: Scan | None = None

    @property
    def scan(self) -> Scan:
        self._scan = self._scan or Scan.of(self.paths[0], self.frame, self.file)
        return self._scan

    def as_line(self) -> Self:
        """From now on, it is a line whatever its size."""
        self._may_be_page = False
        return self

    def _check(self, image: Image.Image) -> None:
        self.has_page_size = has_page_size(image.size)
        if self.has_page_size and self._may_be_page:
            raise NotALineError("has the size of a page", "read it as one")
