"""Differences that an evaluation can be told to overlook."""

import unicodedata
from collections.abc import Callable, Iterable
from typing import TypeAlias

from lstmnet.errors import require_among

Fold: TypeAlias = Callable[[str], str]

_VIRAMA = 9  # A combining class. It joins the consonants of Indic scripts, and is no accent.


def _without_punctuation(text: str) -> str:
    return " ".join("".join(each for each in text if not unicodedata.category(each).startswith("P")).split())


def _without_diacritics(text: str) -> str:
    decomposed = unicodedata.normalize("NFD", text)
    return "".join(each for each in decomposed if unicodedata.combining(each) in (0, _VIRAMA))


# `str.casefold` would also take ſ for s, and ß for ss.
_FOLDS: dict[str, Fold] = {
    "case": str.lower,
    "diacritics": _without_diacritics,
    "punctuation": _without_punctuation,
}


def folding(kinds: str | Iterable[str]) -> Fold:
    """A function that removes these `kinds` of difference from a text. A string lists them with commas."""
    names = {name.strip().lower() for name in (kinds.split(",") if isinstance(kinds, str) else kinds)} - {""}
    for name in sorted(names):
        require_among("fold", name, list(_FOLDS))

    def fold(text: str) -> str:
        for name, step in _FOLDS.items():
            text = step(text) if name in names else text
        return text

    return fold
