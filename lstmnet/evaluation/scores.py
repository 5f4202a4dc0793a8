"""Error rates and confusions of a set of readings."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, Self

from rapidfuzz.distance import Levenshtein

from lstmnet.decoding import Reading
from lstmnet.evaluation.folding import Fold
from lstmnet.lines.line import Line
from lstmnet.lines.page_lines import OnPage

_Z_95 = 1.96
_MAX_CONFUSION_LENGTH = 3  # Longer runs of errors rarely repeat, so they count character by character.


@dataclass(frozen=True, slots=True)
class Comparison:
    """One line's transcription beside what was read, both stripped and in NFC."""

    truth: str
    text: str
    errors: int  # The edit distance between them.
    confidence: float
    problem: str | None = None  # Why the image could not be read.
    line: Line | None = None

    @classmethod
    def of(cls, truth: str, reading: Reading, line: Line | None = None, fold: Fold = str) -> Self:
        truth, text = (unicodedata.normalize("NFC", fold(text)).strip() for text in (truth, reading.text))
        return cls(truth, text, Levenshtein.distance(truth, text), reading.confidence, reading.error, line)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How well a model reads some lines. Rates are fractions, and can exceed 1."""

    comparisons: Sequence[Comparison]
    # Lines with nothing to compare a reading with, each as "file: cause; fix".
    untranscribed: Sequence[str] = field(default_factory=tuple)

    def __repr__(self) -> str:
        return f"Evaluation(lines={self.lines}, cer={self.cer:.4f}, wer={self.wer:.4f})"

    @property
    def lines(self) -> int:
        return len(self.comparisons)

    @cached_property
    def characters(self) -> int:
        return sum(len(line.truth) for line in self.comparisons)

    @cached_property
    def errors(self) -> int:
        return sum(line.errors for line in self.comparisons)

    @property
    def cer(self) -> float:
        """The character error rate: edits per transcribed code point."""
        return self.errors / max(1, self.characters)

    @cached_property
    def wer(self) -> float:
        """The word error rate. A word is what stands between spaces, punctuation included."""
        pairs = ((line.truth.split(), line.text.split()) for line in self.comparisons)
        counts = [(Levenshtein.distance(truth, text), len(truth)) for truth, text in pairs]
        return sum(errors for errors, _ in counts) / max(1, sum(words for _, words in counts))

    @property
    def exact_lines(self) -> int:
        return sum(line.errors == 0 for line in self.comparisons)

    @property
    def unreadable(self) -> int:
        return sum(line.problem is not None for line in self.comparisons)

    @cached_property
    def cer_interval(self) -> tuple[float, float]:
        """A 95% interval for the CER on more lines like these.

        It is the score interval of a Poisson count, widened by the overdispersion of errors among lines.
        """
        squared_residuals = sum((line.errors - self.cer * len(line.truth)) ** 2 for line in self.comparisons)
        count = len(self.comparisons)
        dispersion = max(1.0, squared_residuals * count / max(1, count - 1) / max(1, self.errors))
        spread = dispersion * _Z_95**2
        centre, half_width = self.errors + spread / 2, math.sqrt(spread * self.errors + spread**2 / 4)
        characters = max(1, self.characters)
        return max(0.0, centre - half_width) / characters, (centre + half_width) / characters

    @cached_property
    def confusions(self) -> Counter[tuple[str, str]]:
        """Counts of (transcribed, read) pairs of strings that differ. Either may be empty."""
        return Counter(
            confusion
            for line in self.comparisons
            if line.errors and line.problem is None
            for confusion in _confusions(line.truth, line.text)
        )

    @cached_property
    def recall(self) -> dict[str, tuple[int, int]]:
        """For each transcribed character, how often it was read right and how often it occurs."""
        occurring = Counter("".join(line.truth for line in self.comparisons))
        missed = Counter(
            line.truth[edit.src_pos]
            for line in self.comparisons
            for edit in Levenshtein.editops(line.truth, line.text)
            if edit.tag != "insert"
        )
        return {character: (count - missed[character], count) for character, count in occurring.items()}

    @cached_property
    def pages(self) -> list[dict[str, Any]]:
        """The figures of each page that the lines lie on, in order."""
        by_source: dict[str, list[Comparison]] = {}
        for each in self.comparisons:
            if isinstance(each.line, OnPage):
                by_source.setdefault(each.line.page_image.page.source, []).append(each)
        return [page_figures(*page) for page in by_source.items()]

    def to_json(self) -> dict[str, Any]:
        return {
            "lines": self.lines,
            "characters": self.characters,
            "cer": self.cer,
            "wer": self.wer,
            "cer_interval": list(self.cer_interval),
            "errors": self.errors,
            "exact_lines": self.exact_lines,
            "unreadable": self.unreadable,
            "untranscribed": len(self.untranscribed),
        } | ({"pages": self.pages} if self.pages else {})


def page_figures(source: str, comparisons: Sequence[Comparison]) -> dict[str, Any]:
    """A page without a transcription has no rates."""
    page = Evaluation(comparisons)
    rates = {"cer": page.cer, "wer": page.wer} if page.characters else {"cer": None, "wer": None}
    return {
        "source": source,
        "lines": page.lines,
        "characters": page.characters,
        "errors": page.errors,
    } | rates


def differences(truth: Sequence[str], text: Sequence[str]) -> Iterator[tuple[bool, str, str]]:
    """Both texts cut into runs that agree and runs that do not: (agree, truth's run, text's run)."""
    for agree, group in groupby(Levenshtein.opcodes(truth, text), lambda opcode: opcode.tag == "equal"):
        run = list(group)
        first, last = run[0], run[-1]
        yield (
            agree,
            "".join(truth[first.src_start : last.src_end]),
            "".join(text[first.dest_start : last.dest_end]),
        )


def grapheme_clusters(text: str) -> list[str]:
    """Characters with their combining marks, which cannot be highlighted apart from them."""
    clusters: list[str] = []
    for character in text:
        if clusters and unicodedata.category(character).startswith("M"):
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


def _confusions(truth: str, text: str) -> Iterator[tuple[str, str]]:
    for agree, expected, read in differences(truth, text):
        if agree:
            continue
        if max(len(expected), len(read)) <= _MAX_CONFUSION_LENGTH:
            yield expected, read
            continue
        for edit in Levenshtein.editops(expected, read):
            yield (
                "" if edit.tag == "insert" else expected[edit.src_pos],
                "" if edit.tag == "delete" else read[edit.dest_pos],
            )


def visible(text: str) -> str:
    """`text` with a symbol for whatever a table would not show."""

    def symbol(character: str) -> str:
        if character == " ":
            return "␣"
        return character if character.isprintable() else f"<U+{ord(character):04X}>"

    base = "◌" if text and unicodedata.category(text[0]).startswith("M") else ""
    return base + "".join(map(symbol, text)) or "∅"
