"""A decoder's input, `Frames`, and its output, a `Reading`."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, slots=True)
class Frames:
    """A network's output for one line. Frame t covers the source pixels from left + t * step on."""

    probabilities: np.ndarray  # (frames, classes) float32
    left: float
    step: float
    source_width: int
    # The line as the network saw it. With it, boxes follow the ink.
    pixels: np.ndarray | None = None  # (columns, height, channels) uint8, dark on light
    scale: float = 1.0  # Source pixels per column of `pixels`.
    inked: bool = True  # Whether the image holds any ink.


@dataclass(frozen=True, slots=True)
class Character:
    """`confidence` is the probability that `text` is right; it spans source columns left <= x < right."""

    text: str
    confidence: float
    left: int
    right: int


@dataclass(frozen=True, slots=True)
class Word(Character):
    """A run of characters between spaces. Its `confidence` is the geometric mean of theirs."""


class Reading:
    """The text of one line, in logical order, and its confidence.

    That is the probability that all of the text is right, to the power of 1 / len(text). So it is a
    probability per character, which compares lines of any length.
    `characters` may be a function, which is called when they are first needed.
    """

    __slots__ = ("_characters", "alternatives", "confidence", "error", "source", "text")

    def __init__(
        self,
        source: str,
        text: str = "",
        confidence: float = 0.0,
        characters: Sequence[Character] | Callable[[], Sequence[Character]] = (),
        error: str | None = None,
    ) -> None:
        self.source = source
        self.text = text
        self.confidence = confidence
        self.error = error
        self.alternatives: Sequence[Reading] = ()  # The next likeliest, if they were asked for.
        self._characters = characters

    @property
    def characters(self) -> list[Character]:
        characters = self._characters
        if callable(characters):
            self._characters = characters = characters()
        return list(characters)

    @property
    def words(self) -> list[Word]:
        runs = itertools.groupby(self.characters, lambda character: character.text.isspace())
        return [_word(list(run)) for is_space, run in runs if not is_space]

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "source": self.source,
            "text": self.text,
            "confidence": round(self.confidence, 4),
            "characters": list(map(_as_json, self.characters)),
            "words": list(map(_as_json, self.words)),
        }
        if self.alternatives:
            fields["alternatives"] = [
                {"text": each.text, "confidence": round(each.confidence, 4)} for each in self.alternatives
            ]
        return fields if self.error is None else fields | {"error": self.error}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reading) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        outcome = f"error={self.error!r}" if self.error else f"confidence={self.confidence:.3f}"
        return f"Reading({self.source!r}, {self.text!r}, {outcome})"


def _as_json(part: Character) -> dict[str, Any]:
    return {
        "text": part.text,
        "confidence": round(part.confidence, 4),
        "left": part.left,
        "right": part.right,
    }


def _word(characters: Sequence[Character]) -> Word:
    text = "".join(each.text for each in characters)
    return Word(
        text,
        math.prod(each.confidence ** (1 / len(text)) for each in characters),
        min(each.left for each in characters),
        max(each.right for each in characters),
    )
