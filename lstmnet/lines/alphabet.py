"""The characters that a model can write, and the output classes that spell each of them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from lstmnet.errors import InputError
from lstmnet.text.bidi import CONTROLS, mostly_right_to_left, visual_order
from lstmnet.text.lookalikes import similar_characters

MAX_CLASSES = 100_000
MAX_CODES_PER_UNIT = 9  # As in Tesseract's recoder.

_UNPRINTABLE = re.compile("[\n\r\ud800-\udfff]")


@dataclass(frozen=True)
class Alphabet:
    """Unit `i` is the text `units[i]`, which the network writes as the classes `codes[i]`.

    In our own models a unit is one code point with one code. Tesseract's also have units of several
    code points, units of several codes (Han, Hangul), and special units, whose text is empty here.
    """

    units: tuple[str, ...]
    codes: tuple[tuple[int, ...], ...]
    blank: int
    classes: int
    right_to_left: bool = False

    def __post_init__(self) -> None:
        if type(self.classes) is not int or not 0 < self.classes <= MAX_CLASSES:
            raise _damaged(f"the number of classes is not between 1 and {MAX_CLASSES:,}")
        if len(self.units) != len(self.codes) or any(len(codes) > MAX_CODES_PER_UNIT for codes in self.codes):
            raise _damaged("its characters and codes do not match")
        every_code = (self.blank, *(code for codes in self.codes for code in codes))
        if not all(type(code) is int and 0 <= code < self.classes for code in every_code):
            raise _damaged("a code is not one of its classes")
        if not all(isinstance(unit, str) for unit in self.units) or _UNPRINTABLE.search("".join(self.units)):
            raise _damaged("a character is a line break or is not text")
        if type(self.right_to_left) is not bool:
            raise _damaged("its direction is neither true nor false")

    @classmethod
    def from_texts(cls, texts: Iterable[str], spare: Iterable[str] = ()) -> Self:
        """The characters of `texts` and `spare`: space first, then by code point. The blank is last."""
        texts = [unicodedata.normalize("NFC", text) for text in texts]
        units = (" ", *sorted(set(spare).union(*texts) - CONTROLS - {" "}))
        codes = tuple((code,) for code in range(len(units)))
        return cls(units, codes, len(units), len(units) + 1, mostly_right_to_left(texts))

    def encode(self, text: str) -> np.ndarray:
        """The int32 labels of `text`, leftmost first."""
        tokens = self.split(text)
        ordered = map(tokens.__getitem__, visual_order(tokens, self.right_to_left))
        return np.fromiter(chain.from_iterable(map(self._spellings.__getitem__, ordered)), np.int32)

    def split(self, text: str) -> list[str]:
        """The tokens of `text`, as `tokenize` gives them. Raises InputError if a character is missing."""
        tokens, missing = self.tokenize(text)
        if missing:
            name = unicodedata.name(missing[0], "unnamed")
            raise InputError(
                f"the model's alphabet lacks {missing[0]!r} (U+{ord(missing[0]):04X} {name})",
                "correct the text, or train with --from on lines that have it",
            )
        return tokens

    def extended(self, texts: Iterable[str]) -> tuple[Self, list[int]]:
        """This alphabet with the new characters of `texts` appended, and with their direction.

        Also returns, for each new class, its parent: the old class of the most similar character, or -1.
        """
        texts = list(texts)
        new_units = sorted({character for text in texts for character in self.tokenize(text)[1]})
        new_codes: list[tuple[int, ...]] = []
        parents: list[int] = []
        for unit in new_units:
            if codes := self._hangul_codes(unit):
                new_codes.append(codes)
            else:
                new_codes.append((self.classes + len(parents),))
                parents.append(self.parent_class(unit))
        has_letters = any(character.isalpha() for text in texts for character in text)
        right_to_left = mostly_right_to_left(texts) if has_letters else self.right_to_left
        units, classes = (*self.units, *new_units), self.classes + len(parents)
        return type(self)(units, (*self.codes, *new_codes), self.blank, classes, right_to_left), parents

    def to_json(self) -> dict[str, Any]:
        return {
            "units": list(self.units),
            "codes": [list(codes) for codes in self.codes],
            "blank": self.blank,
            "classes": self.classes,
            "right_to_left": self.right_to_left,
        }

    @classmethod
    def from_json(cls, data: Any) -> Self:
        try:
            units, codes = tuple(data["units"]), tuple(map(tuple, data["codes"]))
            return cls(units, codes, data["blank"], data["classes"], data["right_to_left"])
        except (KeyError, TypeError) as error:
            raise _damaged("a field is missing or of the wrong type") from error

    @cached_property
    def indices(self) -> dict[str, int]:
        """The index of each unit that can be a label, under its own spelling and its normal forms."""
        usable = [
            (unit, index)
            for index, (unit, codes) in enumerate(zip(self.units, self.codes, strict=True))
            if unit and codes and self.blank not in codes
        ][::-1]  # Reversed, so that the first of two equal units wins in the dict.
        indices = {unicodedata.normalize("NFD", unit): index for unit, index in usable}
        indices |= {unicodedata.normalize("NFC", unit): index for unit, index in usable}
        return indices | dict(usable)

    @cached_property
    def _spellings(self) -> dict[str, tuple[int, ...]]:
        return {unit: self.codes[index] for unit, index in self.indices.items()} | dict.fromkeys(CONTROLS, ())

    @cached_property
    def _known_tokens(self) -> frozenset[str]:
        return CONTROLS.union(self.indices)

    @cached_property
    def _token_lengths(self) -> list[int]:
        return sorted({len(token) for token in self._known_tokens})

    def tokenize(self, text: str) -> tuple[list[str], list[str]]:
        """The tokens of `text` in logical order, and those among them that the alphabet lacks.

        A token is a unit, a direction control or a missing character. As in Tesseract, shorter units win.
        """
        text = unicodedata.normalize("NFC", text)
        if self._known_tokens.issuperset(text):
            return list(text), []
        text = "".join(map(self._in_known_form, text))
        # best[start] = (characters missing in text[start:], end of the token that begins at start)
        best = [(0, 0)] * (len(text) + 1)
        for start in reversed(range(len(text))):
            ends = [start + length for length in self._token_lengths if start + length <= len(text)]
            matches = [(best[end][0], end) for end in ends if text[start:end] in self._known_tokens]
            best[start] = min([*matches, (best[start + 1][0] + 1, start + 1)])
        tokens, start = [], 0
        while start < len(text):
            tokens.append(text[start : best[start][1]])
            start = best[start][1]
        return tokens, [token for token in tokens if token not in self._known_tokens]

    def _in_known_form(self, character: str) -> str:
        """`character`, or its base and combining marks if the alphabet has only those."""
        if character in self._known_tokens:
            return character
        decomposed = unicodedata.normalize("NFD", character)
        for count in range(len(decomposed) - 1, 0, -1):
            spelling = unicodedata.normalize("NFC", decomposed[:count]) + decomposed[count:]
            if self._known_tokens.issuperset(spelling):
                return spelling
        return character

    def parent_class(self, character: str) -> int:
        """The class of `character` itself or else of the most similar one; -1 if none is similar."""
        spellings = (
            self.codes[self.indices[other]]
            for other in (character, *similar_characters(character))
            if other in self.indices
        )
        return next((codes[0] for codes in spellings if len(codes) == 1), -1)

    @cached_property
    def _jamo_codes(self) -> dict[tuple[int, str], int]:
        """Tesseract spells a Hangul syllable as lead, vowel and tail: the code of each, by position."""
        return {
            jamo: code
            for unit, codes in zip(self.units, self.codes, strict=True)
            if len(codes) == 3
            for jamo, code in zip(_jamos(unit), codes, strict=False)
        }

    def _hangul_codes(self, character: str) -> tuple[int, ...]:
        """The codes of a new syllable whose jamo the model can already read, if it is one."""
        jamos = _jamos(character)
        known = all(jamo in self._jamo_codes for jamo in jamos)
        return tuple(self._jamo_codes[jamo] for jamo in jamos) if known else ()


def _jamos(unit: str) -> list[tuple[int, str]]:
    """The lead, vowel and tail of a Hangul syllable, each with its position. No tail is a space."""
    is_syllable = len(unit) == 1 and "가" <= unit <= "힣"
    return list(enumerate(unicodedata.normalize("NFD", unit).ljust(3))) if is_syllable else []


def _damaged(cause: str) -> InputError:
    return InputError(f"the alphabet is not valid: {cause}", "use an undamaged copy of the model")
