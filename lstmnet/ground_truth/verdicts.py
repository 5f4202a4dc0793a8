"""Which text each line of a page gets from an edition, and why some get none."""

import enum
from collections.abc import Sequence
from statistics import mode

from lstmnet.ground_truth.breaks import Placed, exact_texts
from lstmnet.ground_truth.edition import HYPHENS, Edition
from lstmnet.ground_truth.evidence import LineEvidence
from lstmnet.ground_truth.placing import Span, place
from lstmnet.ground_truth.spelling import SpellingCheck

_LEAST_CERTAINTY = 0.8  # Of both ends of a line.
# How far a line's text may be from its reading, as a share of its length and a number of edits on top. The
# more of its neighbours adjoin it, the less the line has to prove by itself.
_MOST_EDITS = ((0.5, -4), (0.55, -1), (0.7, 1))


class Unsure(enum.Enum):
    """Why a line gets no text."""

    NOT_FOUND = "not found in the text"
    UNCLEAR_ENDS = "with an unclear start or end"
    DIFFERS = "worded or spelt otherwise on the page"
    UNREADABLE = "unreadable"


class Aligner:
    """Spreads an edition over one page after another. `hyphen` and `edition_spelling` are as in `align`."""

    def __init__(self, edition: Edition, hyphen: str | None = None, edition_spelling: bool = False) -> None:
        self._edition, self._hyphen = edition, hyphen
        self._spelling = None if edition_spelling else SpellingCheck(edition)
        self._position = 0  # Where the last page ended.

    def page(self, lines: Sequence[LineEvidence | None]) -> list[str | Unsure]:
        """For lines in reading order. None stands for one that could not be read."""
        readings = [line.text if line else "" for line in lines]
        spans = place(readings, self._edition, self._position)
        placed = exact_texts(spans, lines, self._hyphens(readings), self._edition, self._position)
        if last := next(filter(None, reversed(placed)), None):
            self._position = last.end if last.certainty >= _LEAST_CERTAINTY else 0
        verdicts = list(map(_verdict, lines, spans, placed))
        if self._spelling:
            texts = {number: text for number, text in enumerate(verdicts) if isinstance(text, str)}
            read = [line for number, line in enumerate(lines) if line and number in texts]
            for number, text in zip(texts, self._spelling.page(list(texts.values()), read), strict=True):
                verdicts[number] = text or Unsure.DIFFERS
        return verdicts

    def _hyphens(self, readings: Sequence[str]) -> list[str]:
        """What marks a split word on each line: the one that was read there, or else the page's usual one."""
        if self._hyphen is not None:
            return [self._hyphen] * len(readings)
        read = [text[-1] if text and text[-1] in HYPHENS else None for text in readings]
        usual = mode([each for each in read if each] or ["-"])
        return [each or usual for each in read]


def _verdict(line: LineEvidence | None, span: Span | None, placed: Placed | None) -> str | Unsure:
    if line is None:
        return Unsure.UNREADABLE
    if not (span and placed and placed.text):
        return Unsure.NOT_FOUND
    share, slack = _MOST_EDITS[placed.neighbours]
    if span.edits > share * span.length + slack:
        return Unsure.NOT_FOUND
    return placed.text if placed.certainty >= _LEAST_CERTAINTY else Unsure.UNCLEAR_ENDS
