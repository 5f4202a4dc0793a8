"""The image of a page, and where the page's coordinates lie on it."""

import logging
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from PIL import Image

from lstmnet.document import Page
from lstmnet.errors import InputError
from lstmnet.imaging import exif
from lstmnet.imaging.decoding import decode_page
from lstmnet.imaging.page_cache import CachedPage
from lstmnet.lines.page_files import ImageFile, OpenFile, open_pages

Resolution: TypeAlias = tuple[float, float]  # In x and y.

_ASPECT_TOLERANCE = 0.02  # Between the aspect ratio of an image and the one that its XML states.
_CLEARLY_BETTER = 1.15  # Between the fits of the outlines on the stored and on the upright image.


class PageImage:
    """It is decoded once for all the lines of the page.

    With `y_up`, the page is from one of Tesseract's box files: coordinates count from the bottom of the
    image, and frames count thumbnails too.
    """

    def __init__(self, page: Page, y_up: bool = False, file: CachedPage[OpenFile] | None = None) -> None:
        self.page = page
        self._grey, self._colour = (CachedPage(partial(self._decode, colour)) for colour in (False, True))
        self.ignored_orientation = 1  # The image's EXIF orientation, if the lines were drawn without it.
        self.dots_per_inch: Resolution = (0, 0)  # As the file states it. Known with the size.
        self.is_found = False  # Whether its lines were found here, rather than given in a file.
        self.y_up = y_up
        self._file = file or CachedPage(lambda: open_pages(page.image or ""), 1)
        self._orientation: int | None = None
        self._frame: int | None = None
        self._size: tuple[int, int] | None = None  # Known, like the scale, once the image has been opened.
        self._scale = np.ones(2)  # Pixels for each unit of the coordinates, in x and y.

    def expect(self, line_count: int) -> None:
        """The pixels are released once so many lines have asked for them, or been skipped."""
        self._grey.line_count = self._colour.line_count = line_count

    def pixels(self, line_index: int, colour: bool) -> np.ndarray:
        """(height, width), or with `colour` (height, width, 3) if the image has any."""
        self.raise_problem()
        return (self._colour if colour else self._grey).get(line_index)

    def peek(self, colour: bool) -> np.ndarray:
        """The pixels, without keeping them."""
        self.raise_problem()
        return (self._colour if colour else self._grey).peek()

    def hold(self, grey: np.ndarray) -> None:
        """Keep pixels that are already decoded for the lines that are expected."""
        self._grey.hold(grey)

    def for_page(self, page: Page) -> "PageImage":
        """The same image under a layout that was found in its pixels."""
        image = PageImage(page, file=self._file)
        image.is_found = True
        image._orientation, image.ignored_orientation = self._orientation, self.ignored_orientation
        image._frame, image._size, image.dots_per_inch = page.frame, self.size(), self.dots_per_inch
        return image

    def has_text(self) -> bool:
        """Whether this is a page of a PDF that has text, visible or not."""
        file = self._file.get(self.page.frame or 0)
        return not isinstance(file, ImageFile) and file.has_text(self._frame_in(file))

    def skip(self, line_index: int) -> None:
        self._grey.skip(line_index)
        self._colour.skip(line_index)

    def raise_problem(self) -> None:
        """Raise the error of a decoding that failed, if one did."""
        self._grey.raise_problem()
        self._colour.raise_problem()

    def size(self) -> tuple[int, int]:
        """Width and height in pixels. Only an image with an orientation is decoded for this."""
        if self._size is None:
            self.raise_problem()
            self._load(only_size=True)
        if self._size is None:
            self._grey.hold()
        assert self._size is not None
        return self._size

    def to_pixels(self) -> Page:
        """The page with all its coordinates in the pixels of the image."""
        size, (x, y) = self.size(), self._scale * self.page.scale
        return replace(
            self.page.map_points(self.points_to_pixels), size=size, scale=(x, y), frame=self._frame
        )

    def points_to_pixels(self, points: np.ndarray) -> np.ndarray:
        """Points outside the image move to its edge."""
        return self._placed(points, self.size(), self._scale)

    def _placed(self, points: np.ndarray, size: tuple[int, int], scale: np.ndarray) -> np.ndarray:
        if self.y_up:
            points = points * (1, -1) + (0, size[1])
        return np.minimum(np.maximum(points * scale, 0), size)

    def _decode(self, colour: bool) -> np.ndarray:
        pixels = self._load(only_size=False, colour=colour)
        assert pixels is not None
        return pixels

    def _load(self, only_size: bool, colour: bool = False) -> np.ndarray | None:
        if problem := image_problem(self.page):
            raise InputError(problem)
        try:
            file = self._file.get(self.page.frame or 0)
            if isinstance(file, ImageFile):
                with file.lock:
                    return self._load_image(file.at(self._frame_in(file)), only_size, colour)
            frame = self._frame_in(file)
            if self._size is None:
                size, dots_per_inch = file.size(frame)
                self._set_size(size, (dots_per_inch, dots_per_inch))
            return None if only_size else np.ascontiguousarray(file.pixels(frame, colour))
        except InputError as error:
            is_scan = self.page.source.startswith(self.page.image or "") and not self.page.file
            cause = error.cause if is_scan else f"its image {self.page.image} {error.cause}"
            raise InputError(cause, error.fix) from error

    def _load_image(self, image: Image.Image, only_size: bool, colour: bool) -> np.ndarray | None:
        dots_per_inch = image.info.get("dpi", (0, 0))
        if self._orientation is None:
            self._orientation = exif.orientation_of(image)
        if only_size:
            if self._orientation == 1 and min(image.size):
                self._set_size(image.size, dots_per_inch)
            return None
        pixels = decode_page(image, colour=colour, upright=self._orientation != 1)
        if self._size is None and self._orientation != 1 and self._is_drawn_on_stored(pixels, dots_per_inch):
            self.ignored_orientation = self._orientation
        pixels = np.ascontiguousarray(exif.as_stored(pixels, self.ignored_orientation))
        self._set_size((pixels.shape[1], pixels.shape[0]), dots_per_inch)
        return pixels

    def _frame_in(self, file: OpenFile) -> int:
        frames, number = file.frames, self.page.frame
        if self.y_up and number is not None:
            number = frames.index(number) if number in frames else len(frames)
        elif len(frames) == 1:
            number = 0  # The number that a file states is then the page's place in its book.
        if number is None:
            raise InputError(f"holds {len(frames)} pages", "save each as a file of its own")
        if number >= len(frames):
            raise InputError(f"has no page {number + 1}", "give the image on which the lines were drawn")
        self._frame = number if len(frames) > 1 else None
        return frames[number]

    def _set_size(self, size: tuple[int, int], dots_per_inch: Resolution) -> None:
        self._scale = _pixels_per_unit(self.page, size, dots_per_inch)
        self._size, self.dots_per_inch = size, dots_per_inch

    def _is_drawn_on_stored(self, upright: np.ndarray, dots_per_inch: Resolution) -> bool:
        """The stated size tells for a quarter turn. For a half turn or a mirror, only the ink can."""
        stated, stored = self.page.size, exif.as_stored(upright, self._orientation or 1)
        sizes = [(pixels.shape[1], pixels.shape[0]) for pixels in (upright, stored)]
        if stated and not all(_same_aspect(stated, size) for size in sizes):
            return _same_aspect(stated, sizes[1])
        outlines = [line.outline for line in self.page.lines if line.outline is not None]
        fits = []
        for pixels, size in zip((upright, stored), sizes, strict=True):
            scale = _pixels_per_unit(self.page, size, dots_per_inch)
            fits.append(exif.outline_fit(pixels, (self._placed(each, size, scale) for each in outlines)))
        if outlines and max(fits) < _CLEARLY_BETTER * min(fits):
            message = "%s: its lines fit %s with or without its EXIF orientation, which is applied"
            logging.getLogger("lstmnet").warning(message, self.page.source, self.page.image)
        return fits[1] >= _CLEARLY_BETTER * fits[0]


def image_problem(page: Page) -> str | None:
    """The "cause; fix" of an image that is known to be unusable before it is opened."""
    if page.image is None:
        name = (page.header and page.header.image_name) or "of the same name"
        return f"its page image {name} was not found; put it beside the XML, one folder up, or in images/"
    return None


def _pixels_per_unit(page: Page, image_size: tuple[int, int], dots_per_inch: Resolution) -> np.ndarray:
    """(2,), in x and y: from the size that the page states, or else from the image's resolution."""
    if page.size and _same_aspect(page.size, image_size):
        return np.divide(image_size, page.size)
    if page.size:
        sizes = "is {} x {} but the page is {:g} x {:g}".format(*image_size, *page.size)
        raise InputError(sizes, "use the image on which the lines were drawn, or a scaled copy")
    if page.header is None or page.header.units_per_inch is None:
        return np.ones(2)
    if not all(10 < dots < 1e5 for dots in dots_per_inch):
        raise InputError(
            "states no resolution, and the XML is not in pixels", "give the Page a WIDTH and HEIGHT"
        )
    return np.array(dots_per_inch, np.float64) / page.header.units_per_inch


def _same_aspect(size: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return abs(size[0] * other[1] / (size[1] * other[0]) - 1) <= _ASPECT_TOLERANCE
