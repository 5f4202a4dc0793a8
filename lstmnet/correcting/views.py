"""Sheets and lines as the browser gets them, which is as JSON with these names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, Self

import numpy as np

from lstmnet.correcting.sheets import Entry, digest
from lstmnet.correcting.suspects import Suspect
from lstmnet.decoding import Reading
from lstmnet.lines.page_image import PageImage
from lstmnet.lines.page_lines import PageLine
from lstmnet.text.bidi import runs_right_to_left

State = Literal["open", "confirmed", "no text"]

# A character stands out below the first confidence, and never above the second.
_DOUBTFUL, _CERTAIN = 0.9, 0.9999
_MARKS_AN_ERROR, _MOST_MARKED = 2, 0.15


def doubt_threshold(readings: Sequence[Reading], error_rate: float | None) -> float:
    """A model that was tuned on few lines is too sure of itself, so the user's recent edits have a say."""
    confidences = [character.confidence for reading in readings for character in reading.characters]
    if not confidences or not error_rate:
        return _DOUBTFUL
    return float(
        np.quantile(confidences, min(_MARKS_AN_ERROR * error_rate, _MOST_MARKED)).clip(_DOUBTFUL, _CERTAIN)
    )


@dataclass(frozen=True)
class Guess:
    """A model's reading of an open line."""

    text: str
    confidence: float
    runs: list[tuple[str, bool]]  # The text in parts, each with whether it is doubtful.
    problem: str | None

    @classmethod
    def of(cls, reading: Reading, threshold: float) -> Self:
        groups = groupby(reading.characters, lambda each: bool(each.confidence < threshold))
        runs = [("".join(each.text for each in run), is_doubtful) for is_doubtful, run in groups]
        return cls("".join(text for text, _ in runs), float(reading.confidence), runs, reading.error)


@dataclass(frozen=True)
class LineView:
    key: str
    version: str  # A change must name it, and so cannot replace what its author has not seen.
    name: str
    shape: str
    state: State
    text: str  # In the file. That of an open line is another program's reading, or empty.
    guess: Guess | None
    direction: Literal["ltr", "rtl", "auto"]
    erasable: bool
    suspect: str | None  # The `Suspect.key`,
    suggestion: str | None  # and what `audit` read.

    @classmethod
    def of(
        cls, entry: Entry, state: State, guess: Guess | None, suspect: Suspect | None, right_to_left: bool
    ) -> Self:
        """`right_to_left` is the model's direction."""
        direction: Literal["ltr", "rtl", "auto"] = "auto"  # The browser goes by the first letter.
        if entry.direction == "rtl" or (right_to_left and entry.direction != "ltr"):
            direction = "rtl" if runs_right_to_left(guess.text if guess else entry.text, True) else "ltr"
        return cls(
            entry.key,
            digest(state, entry.text, entry.shape),
            entry.name,
            entry.shape,
            state,
            entry.text,
            guess,
            direction,
            entry.erasable,
            suspect.key if suspect else None,
            suspect.suggestion if suspect else None,
        )


@dataclass(frozen=True)
class SheetView:
    number: int
    name: str
    stamp: str  # When this or the model's `generation` changes, the view is out of date.
    generation: int
    lines: Sequence[LineView] = ()
    size: tuple[int, int] | None = None  # Of the page, in pixels. Line images have none.
    outlines: dict[str, list[list[int]]] = field(default_factory=dict)  # By key.
    problem: str | None = None


def outlines_in_pixels(
    entries: Sequence[Entry], image: PageImage | None
) -> tuple[tuple[int, int] | None, dict[str, list[list[int]]]]:
    """The `size` and the `outlines` of a view."""
    if image is None:
        return None, {}
    return image.size(), {
        each.key: np.rint(image.points_to_pixels(each.line.text_line.outline)).astype(int).tolist()
        for each in entries
        if isinstance(each.line, PageLine) and each.line.text_line.outline is not None
    }
