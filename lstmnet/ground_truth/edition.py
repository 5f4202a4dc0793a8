"""An edition's text, and finding the parts of it that some lines of a page may hold."""

import math
import os
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from lstmnet.errors import InputError
from lstmnet.storage import MEGABYTE, read_text

MAX_EDITION_BYTES = 20 * MEGABYTE
HYPHENS = "-\u2010\u2011¬⸗="

# Characters that an edition or a model may put for each other. The first stands for its group.
_ALIKE = ("sſ", "uv", "ijıy", "rꝛ", "'’‘ʼ`´", '"“”„«»', HYPHENS + "–—")
# Soft hyphens, zero-width spaces, word joiners, byte order marks and controls are not on the page.
_INVISIBLE = re.compile("\u00ad(?!\\s)|[\u200b\u2060\ufeff\ufffe\uffff\0-\x08\x0e-\x1b\x7f]")
_LINE_BREAK, _SPACE = re.compile(r" ?\n[ \n]*"), re.compile(r"[^\S\n]+")
_MAX_OCCURRENCES = 100  # A commoner n-gram says little about the place, and would cost much.
_DIAGONAL_BAND = 16  # Characters by which the n-grams of one line may disagree on where it starts.
_MARGIN = 300  # Characters around a line that was found, for its neighbours that were not.
_SEARCHED_WHOLE = 4000  # Characters.


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFD", chr(code).lower())[0]
        if unicodedata.category(plain) == "Lo":  # A Hangul syllable is no accented letter.
            plain = chr(code)
        self[code] = " " if plain.isspace() else next((each[0] for each in _ALIKE if plain in each), plain)
        return self[code]


_FOLDING = _Folding()


def folded(text: str) -> str:
    """Without the differences of case, accents and letter forms. Each character stays in its place."""
    return text.translate(_FOLDING)


def codes_of(text: str) -> np.ndarray:
    """The code points of the folded text."""
    return np.frombuffer(folded(text).encode("utf-32-le"), np.uint32)


class Edition:
    """In `text`, each run of white space is one space or one line feed, and the last character is one."""

    def __init__(self, text: str) -> None:
        text = "\n".join(_INVISIBLE.sub("", text).replace("\u00ad", "-").splitlines())
        self.text = unicodedata.normalize("NFC", _LINE_BREAK.sub("\n", _SPACE.sub(" ", text))).strip() + "\n"
        self.codes = codes_of(self.text)
        # Long enough for most n-grams to be rare, and short enough for many to be read without an error.
        self._order = max(4, round(math.log(len(self.text), 9)))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        try:
            text = read_text(os.fspath(path), MAX_EDITION_BYTES)
        except InputError as error:
            raise error.at(path) from error
        if re.match(r"\s*(<\?xml|<TEI\b|<!DOCTYPE|<html\b|\{\\rtf)", text, re.IGNORECASE):
            raise InputError("is markup, not plain text", "save the edition's text alone, as UTF-8", path)
        return cls(text)

    @property
    def is_empty(self) -> bool:
        return self.text.isspace()

    def likely_positions(self, readings: Sequence[str], expected: int) -> np.ndarray:
        """The sorted positions in `text` that are worth comparing with these lines."""
        if len(self.text) <= _SEARCHED_WHOLE:
            return np.arange(len(self.text))
        found = [(expected, 0), *((self._likeliest_start(each), len(each)) for each in readings)]
        stretches = [
            np.arange(max(0, start - _MARGIN), min(len(self.text), start + length + _MARGIN))
            for start, length in found
            if start is not None
        ]
        return np.unique(np.concatenate(stretches))

    def _likeliest_start(self, reading: str) -> int | None:
        """Each n-gram of the line votes for the starts that it implies; the rarer, the more it counts."""
        hashes, positions = self._index
        wanted = _ngram_hashes(codes_of(reading), self._order)
        firsts, ends = np.searchsorted(hashes, wanted, "left"), np.searchsorted(hashes, wanted, "right")
        counts = ends - firsts
        if not len(offsets := np.flatnonzero((counts > 0) & (counts <= _MAX_OCCURRENCES))):
            return None
        starts = np.concatenate([positions[firsts[each] : ends[each]] - each for each in offsets])
        weights = np.repeat(np.log(len(hashes) / counts[offsets]), counts[offsets])
        order = np.argsort(starts)
        starts, totals = starts[order], np.concatenate([[0], weights[order].cumsum()])
        votes = totals[np.searchsorted(starts, starts + _DIAGONAL_BAND)] - totals[:-1]
        return int(starts[votes.round(6).argmax()])  # Of a repeated passage, all lines take the first.

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted hashes of all n-grams, and their positions."""
        hashes = _ngram_hashes(self.codes, self._order)
        positions = np.argsort(hashes)
        return hashes[positions], positions


def _ngram_hashes(codes: np.ndarray, order: int) -> np.ndarray:
    hashes = np.zeros(max(0, len(codes) - order + 1), np.uint32)
    for offset in range(order):
        hashes *= np.uint32(1_000_003)
        hashes += codes[offset : offset + len(hashes)]
    return hashes
