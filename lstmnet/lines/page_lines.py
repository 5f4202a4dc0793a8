"""The lines of a `Page` as `Line`s, which are cut from its image when their pixels are asked for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lstmnet.document import TextLine
from lstmnet.errors import InputError
from lstmnet.imaging.exif import QUARTER_TURNS
from lstmnet.lines.direction import reading_path, unmarked_columns
from lstmnet.lines.line import Line
from lstmnet.lines.page_image import PageImage, image_problem

if TYPE_CHECKING:
    from lstmnet.lines.cutting import Strip
    from lstmnet.lines.preprocessing import Preprocessing

_DIRECTION_BY_ROTATION = {90: "ttb", 270: "btt"}  # The columns that a model with this rotation reads.


def page_lines(page_image: PageImage, transcribed: bool) -> list[PageLine]:
    """In reading order. With `transcribed`, a line without a person's text has a problem."""
    columns = unmarked_columns(page_image.page.lines)
    lines = [PageLine(page_image, each, transcribed, each.index in columns) for each in page_image.page.lines]
    uses = Counter(line.source for line in lines)
    for line in lines:
        if uses[line.source] > 1:  # Files do repeat identifiers.
            line.source += f"~{line.text_line.index + 1}"
    page_image.expect(sum(not line.problem for line in lines))
    return lines


class OnPage(Line):
    """By itself, this stands in for a page without lines, so that results keep that page in its place."""

    __slots__ = ("page_image",)

    def __init__(self, page_image: PageImage) -> None:
        page = page_image.page
        paths = tuple(filter(None, (page.image, page.file or page.source)))
        super().__init__(page.source, None, image_problem(page), paths)
        self.page_image = page_image


class PageLine(OnPage):
    """A line on a page. `text_line` is its entry in `page_image.page`."""

    __slots__ = ("_is_column", "text_line")
    outlined = True

    def __init__(
        self, page_image: PageImage, text_line: TextLine, transcribed: bool, is_column: bool
    ) -> None:
        super().__init__(page_image)
        self.source += f"#{'_'.join((text_line.id or '').split()) or text_line.index + 1}"
        lack = _lack_of_truth(text_line)
        self.text = None if lack else text_line.text
        self.problem = self.problem or text_line.problem or (lack if transcribed else None)
        self.text_line = text_line
        self._is_column = is_column

    def strip(self, preprocessing: Preprocessing | None = None) -> Strip:
        """Where the line lies on the page, as it is cut for a model."""
        from lstmnet.lines.cutting import Strip  # It imports numba, which finding lines does not need.

        line, image = self.text_line, self.page_image
        if line.outline is None:
            raise InputError(self.problem or "")
        outline = image.points_to_pixels(line.outline)
        baseline = None if line.baseline is None else image.points_to_pixels(line.baseline)
        orientation, direction = line.orientation, line.direction
        if self._is_column and image.ignored_orientation in QUARTER_TURNS:
            orientation += QUARTER_TURNS[image.ignored_orientation]
        elif direction not in ("ttb", "btt"):
            of_model = _DIRECTION_BY_ROTATION.get(_rotation(preprocessing))
            direction = of_model or ("ttb" if self._is_column else direction)
        # The other style crops to the ink, and then adds its margin itself.
        margin = preprocessing.margin if preprocessing and preprocessing.style == "tesseract" else 0
        if image.y_up:  # Tesseract's boxes end before their last coordinate, and come with a margin.
            outline, margin = outline.clip(max=outline.max(axis=0) - 1), 0
        return Strip(outline, reading_path(outline, baseline, orientation, direction), image.size(), margin)

    def images_for(self, preprocessings: Sequence[Preprocessing]) -> list[np.ndarray]:
        try:
            if self.problem:
                raise InputError(self.problem)
            colour = any(each.channels == 3 for each in preprocessings)
            page_pixels = self.page_image.pixels(self.text_line.index, colour)
            # A model for columns turns each image, and a strip already lies level.
            return [
                np.rot90(self.strip(each).cut(page_pixels), -_column_rotation(each) // 90)
                for each in preprocessings
            ]
        except InputError as problem:
            raise problem.at(self.source) from problem

    def _pixels(self) -> np.ndarray:
        page_pixels = self.page_image.pixels(self.text_line.index, colour=True)
        return self.strip().cut(page_pixels)


def is_blank_page(line: Line) -> bool:
    """Whether `line` only stands in for a page without lines."""
    return isinstance(line, OnPage) and not isinstance(line, PageLine)


def strip_rotation(preprocessing: Preprocessing | None) -> int:
    """How far a model sees the `strip` of a page's line turned anticlockwise."""
    return _rotation(preprocessing) - _column_rotation(preprocessing)


def _rotation(preprocessing: Preprocessing | None) -> int:
    return preprocessing.rotation % 360 if preprocessing else 0


def _column_rotation(preprocessing: Preprocessing | None) -> int:
    return rotation if (rotation := _rotation(preprocessing)) in _DIRECTION_BY_ROTATION else 0


def _lack_of_truth(line: TextLine) -> str | None:
    """Why the line's text is not ground truth, as "cause; fix"."""
    if not line.text:
        return "has no transcription; transcribe it, or leave it to be skipped"
    if line.unchecked:
        return (
            "has only unchecked OCR; correct the page, and remove the index or confidence of another program"
        )
    if line.partial:  # It would teach a model to skip words.
        return "has text on only some of its words; transcribe the rest"
    return None
