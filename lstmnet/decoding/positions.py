"""Units found along a line, and the characters that they make in the source image."""

import itertools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lstmnet.decoding.reading import Character


@dataclass(slots=True)
class Placement:
    """Calling it gives the characters in logical order. Most callers want only the text, and never do."""

    texts: Sequence[str]  # In visual order.
    marks: np.ndarray  # (units, 2): centre in frames, confidence
    order: Sequence[int]  # Which of `texts` to read, in turn.
    left: float
    step: float
    source_width: int

    def __call__(self) -> list[Character]:
        if not self.order:
            return []
        edges = _edges(self.left + self.step * self.marks[:, 0], self.source_width)
        boxes, confidences = list(itertools.pairwise(edges)), self.marks[:, 1].tolist()
        characters = [Character(self.texts[unit], confidences[unit], *boxes[unit]) for unit in self.order]
        return characters if unicodedata.is_normalized("NFC", self.text()) else _composed(characters)

    def text(self) -> str:
        return "".join([self.texts[unit] for unit in self.order])


def _edges(centres: np.ndarray, width: int) -> list[int]:
    """Boxes meet halfway between centres, and are at least a pixel wide where the image has room."""
    if len(centres) == 1:
        return [0, width]
    middles = (centres[1:] + centres[:-1]) / 2
    edges = np.rint(np.concatenate([2 * centres[:1] - middles[0], middles, 2 * centres[-1:] - middles[-1]]))
    least = np.arange(len(edges)) * (len(centres) <= width)
    return (np.maximum.accumulate(edges - least).clip(0, width - least[-1]) + least).astype(int).tolist()


def _composed(characters: Sequence[Character]) -> list[Character]:
    """Join the characters that normalization joins or reorders, such as a letter and its accent."""
    joined: list[Character] = []
    for each in characters:
        while joined and not unicodedata.is_normalized("NFC", _tail(joined) + _normal(each.text)):
            before = joined.pop()
            box = min(before.left, each.left), max(before.right, each.right)
            each = Character(before.text + each.text, before.confidence * each.confidence, *box)
        joined.append(Character(_normal(each.text), each.confidence, each.left, each.right))
    return joined


def _tail(characters: Sequence[Character]) -> str:
    """The last letter and the marks after it."""
    tail = ""
    for each in reversed(characters):
        tail = each.text + tail
        if not unicodedata.combining(each.text[0]):
            break
    return tail


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text)
