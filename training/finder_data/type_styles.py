"""Words to fill rendered pages with. The finder reads nothing, so they need only look like text."""

import random
from functools import cache
from pathlib import Path

from latin_data.typefaces import TYPEFACES, load_font

from lstmnet.lines.fonts import Font, Stamp

PACKAGES = ["fonts-noto-cjk", "fonts-noto-core", "wamerican", "wfrench", "wngerman"]

_WORD_LISTS = "american-english", "french", "ngerman"
_SENTENCES = Path(__file__).parents[2] / "scripts/sentences"
_OTHER_FONTS = {
    "ara": ["NotoNaskhArabic-Regular", "NotoSansArabic-Regular", "NotoNaskhArabic-Bold"],
    "heb": ["NotoSerifHebrew-Regular", "NotoSansHebrew-Regular", "LiberationSerif-Regular"],
    "hin": ["NotoSerifDevanagari-Regular", "NotoSansDevanagari-Regular"],
    "chi_sim": ["NotoSerifCJK-Regular", "NotoSansCJK-Regular"],
    "kor": ["NotoSerifCJK-Regular", "NotoSansCJK-Regular"],
    "cyrillic": ["LiberationSerif-Regular", "OldStandard-Regular", "LiberationSans-Regular", "cmunti"],
    "greek": ["LiberationSerif-Regular", "OldStandard-Regular", "EBGaramond12-Regular"],
}
_LATIN = "abcdefghijklmnopqrstuvwxyz"
_TRANSLITERATIONS = {"cyrillic": "абцдефгхийклмнопярстувшжыз", "greek": "άβκδεφγχιξκλμνοπθρςτύυωψηζ"}
_KINDS = {"modern": 50, "early": 10, "typed": 7, "hand": 13} | dict.fromkeys(_OTHER_FONTS, 3)
_VOCABULARY = 60


class TypeStyle:
    """One font at one size. A few words are drawn once, and then used again and again."""

    def __init__(self, kind: str, size: float, rng: random.Random, case: str = "text") -> None:
        """`case` is "text", "capitals", "spaced" for single capitals, or "figures"."""
        self.kind, self.size, self._case, self._rng = kind, size, case, rng
        if case == "figures" and kind in _OTHER_FONTS:
            kind = self.kind = "modern"
        if kind in _OTHER_FONTS:
            self._font = _other_font(rng.choice(_OTHER_FONTS[kind]))
        else:
            [face] = rng.choices(TYPEFACES[kind], [each.weight for each in TYPEFACES[kind]])
            self._font = load_font(face.italic if face.italic and rng.random() < 0.12 else face.roman)
        self._em = round(size * (0.45 / self._font.x_height) ** 0.6)
        self._words: dict[int, Stamp] = {}
        self.space = size * (
            0.05 if kind == "chi_sim" else 0.55 if kind == "typed" else rng.uniform(0.2, 0.36)
        )
        self.space *= rng.uniform(1, 2) if kind == "hand" or case == "spaced" else 1
        stamps = [self.word() for _ in range(10)]
        # With a margin, like the outlines of the real pages.
        self.ascent = max(-each.top for each in stamps) + 0.13 * size
        self.descent = max(0.15 * size, *(each.top + each.coverage.height for each in stamps)) + 0.08 * size

    def word(self) -> Stamp:
        if (number := self._rng.randrange(_VOCABULARY)) not in self._words:
            self._words[number] = self.stamp(self._text())
        return self._words[number]

    def stamp(self, text: str) -> Stamp:
        return self._font.stamp(text, self._em, self.kind in ("ara", "heb"))

    def _text(self) -> str:
        rng = self._rng
        if self._case == "figures":
            return str(rng.randrange(1, 10 ** rng.choice([1, 2, 2, 3, 3, 4])))
        if self.kind in _OTHER_FONTS.keys() - _TRANSLITERATIONS.keys():
            return rng.choice(_sentence_words(self.kind))
        word = rng.choice(_words(rng.choice(_WORD_LISTS)))
        word = word[: rng.choice([1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 11])].lower()
        word = word.translate(str.maketrans(_LATIN, _TRANSLITERATIONS.get(self.kind, _LATIN)))
        if self._case != "text":
            return word.upper()[: 1 if self._case == "spaced" else None] or "I"
        if rng.random() < 0.03:
            return str(rng.randrange(2000))
        return (word.title() if rng.random() < 0.14 else word) + rng.choice([*[""] * 30, *",,,..;-"])


def random_kind(rng: random.Random) -> str:
    return rng.choices(list(_KINDS), list(_KINDS.values()))[0]


@cache
def _words(name: str) -> list[str]:
    return [word for word in Path("/usr/share/dict", name).read_text("utf-8").split()[::9] if word.isalpha()]


@cache
def _sentence_words(language: str) -> list[str]:
    words = (_SENTENCES / f"{language}.txt").read_text("utf-8").split()
    if language == "chi_sim":
        return [word[start : start + 3] for word in words for start in range(0, len(word), 3)]
    return words


@cache
def _other_font(name: str) -> Font:
    return Font(next(Path("/usr/share/fonts").rglob(f"{name}.[ot]t[fc]")))
