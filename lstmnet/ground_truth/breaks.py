"""Exactly where in an edition the lines of a page begin and end, by the network's output.

Each place near a rough end is weighed by the probability of the texts that it gives to the lines on both
sides, and by how often this page breaks its lines at that kind of place.
"""

import enum
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from lstmnet.ground_truth.edition import HYPHENS, Edition
from lstmnet.ground_truth.evidence import LineEvidence
from lstmnet.ground_truth.placing import Span

_REACH_IN_WORD, _REACH = 3, 10  # How many characters a break may lie from the rough one.
_GAP_COST = 10.0  # In nats, for text between two lines that neither has.
_EVIDENCE_WEIGHT = 0.45  # A network is surer than it is right.
# The usual rate of a kind of place counts as much as so many breaks on the page, but at most so many places.
_PRIOR_BREAKS, _PRIOR_PLACES = 0.5, 1000
_ROUNDS = 2
_EDITIONS_HYPHEN = re.compile(rf"(?<=\w)([{HYPHENS}])\n(?=\w)")


class Kind(enum.Enum):
    """A kind of place, with the usual chance that a line ends there."""

    LINE_BREAK = 0.5
    SPACE = 0.15
    PUNCTUATION = 0.02  # After a hyphen, an apostrophe or the like, with no space.
    HYPHENATED = 0.003  # In a word, and the page adds a hyphen.
    IN_WORD = 0.00002


class Break(NamedTuple):
    position: int  # In the edition, of the first character after it.
    kind: Kind


class Placed(NamedTuple):
    text: str
    end: int  # In the edition.
    certainty: float  # The probability that both ends are right, if the line lies here at all.
    neighbours: int  # On how many sides the next line, or the end of the text, adjoins it.


@dataclass
class _Line:
    span: Span
    evidence: LineEvidence
    hyphen: str  # What marks a split word at its end.


class _Option(NamedTuple):
    """One way to end a line and begin the next. Either may be missing."""

    end: Break | None
    start: Break | None
    score: float


def exact_texts(
    spans: Sequence[Span | None],
    evidence: Sequence[LineEvidence | None],
    hyphens: Sequence[str],
    edition: Edition,
    expected: int,
) -> list[Placed | None]:
    """For the lines of one page. The page before it ended at the position `expected`."""
    lines = {
        number: _Line(span, each, hyphen)
        for number, (span, each, hyphen) in enumerate(zip(spans, evidence, hyphens, strict=True))
        if span and each
    }
    joints = _joints(lines)
    options = [
        _options(edition.text, expected, *(None if number is None else lines[number] for number in joint))
        for joint in joints
    ]
    places = Counter(
        kind
        for line in lines.values()
        for position in range(line.span.start + 1, line.span.end + 1)
        for kind in _kinds(edition.text, position)
    )
    choices = _choices(options, places)
    ends = {before: choice for (before, _), choice in zip(joints, choices, strict=True)}
    starts = {after: choice for (_, after), choice in zip(joints, choices, strict=True)}
    placed: list[Placed | None] = [None] * len(spans)
    for number, line in lines.items():
        (first, start_certainty), (last, end_certainty) = starts[number], ends[number]
        if first.start and last.end and first.start.position < last.end.position:
            text = _text(edition.text, line, first.start.position, last.end)
            adjoins_start = first.end == first.start or first.start.position == expected
            adjoins_end = last.end == last.start or last.end.position == len(edition.text)
            certainty = start_certainty * end_certainty
            placed[number] = Placed(text, last.end.position, certainty, adjoins_start + adjoins_end)
    return placed


def _joints(lines: dict[int, _Line]) -> list[tuple[int | None, int | None]]:
    """The numbers of the lines before and after each break, in the edition's order."""
    joints: list[tuple[int | None, int | None]] = []
    for before, after in pairwise([None, *sorted(lines, key=lambda number: lines[number].span), None]):
        if before is None or after is None or lines[after].span.start - lines[before].span.end <= _REACH:
            joints.append((before, after))
        else:
            joints += [(before, None), (None, after)]
    return joints


def _options(text: str, expected: int, before: _Line | None, after: _Line | None) -> list[_Option]:
    rough = ([before.span.end] if before else []) + ([after.span.start] if after else [])
    breaks = _breaks_near(text, min(rough), max(rough)) if rough else []
    ends, starts = {}, {}
    for each in breaks:
        if before and each.position > before.span.start:
            ends[each] = before.evidence.log_probability(_text(text, before, before.span.start, each))
        if after and each.position < after.span.end:
            rough_end = Break(after.span.end, Kind.SPACE)
            starts[each] = after.evidence.log_probability(_text(text, after, each.position, rough_end))
    if not (before and after):
        return [_Option(end, None, _EVIDENCE_WEIGHT * score) for end, score in ends.items()] + [
            _Option(None, start, _EVIDENCE_WEIGHT * score - _GAP_COST * (start.position != expected))
            for start, score in starts.items()
            if start.kind is not Kind.IN_WORD or Break(start.position, Kind.HYPHENATED) not in starts
        ]
    return [
        _Option(end, start, _EVIDENCE_WEIGHT * (ends[end] + starts[start]) - _GAP_COST * (end != start))
        for end in ends
        for start in starts
        if end == start or (end.position < start.position and start.kind is not Kind.HYPHENATED)
    ]


def _choices(options: Sequence[Sequence[_Option]], places: Counter[Kind]) -> list[tuple[_Option, float]]:
    """Choose each break at the rates of the page's other breaks, a few times over."""
    priors = {kind: min(_PRIOR_PLACES, _PRIOR_BREAKS / kind.value) for kind in Kind}
    choices = [_choose(each, {kind: kind.value for kind in Kind}) for each in options]
    for _ in range(_ROUNDS):
        kinds = [best.end and best.end.kind for best, _ in choices]
        counts = Counter(kinds)
        for number, own in enumerate(kinds):
            rates = {
                kind: (counts[kind] - (kind is own) + prior * kind.value) / (places[kind] + prior)
                for kind, prior in priors.items()
            }
            choices[number] = _choose(options[number], rates)
    return choices


def _choose(options: Sequence[_Option], rates: dict[Kind, float]) -> tuple[_Option, float]:
    """The likeliest option, and its probability."""
    if not options:
        return _Option(None, None, 0.0), 0.0
    scores = [
        option.score + sum(math.log(rates[each.kind]) for each in {option.end, option.start} if each)
        for option in options
    ]
    best = max(scores)
    return options[scores.index(best)], 1 / sum(math.exp(score - best) for score in scores)


def _breaks_near(text: str, low: int, high: int) -> list[Break]:
    return [
        Break(position, kind)
        for position in range(max(0, low - _REACH), min(len(text), high + _REACH) + 1)
        for kind in _kinds(text, position)
        if kind not in (Kind.HYPHENATED, Kind.IN_WORD)
        or low - _REACH_IN_WORD <= position <= high + _REACH_IN_WORD
    ]


def _kinds(text: str, position: int) -> tuple[Kind, ...]:
    """The ways in which a line can end before `position`. A space belongs to the line before it."""
    if position == 0 or text[position - 1] == "\n":
        return (Kind.LINE_BREAK,)
    before, after = text[position - 1], text[position]
    if before == " ":
        return (Kind.SPACE,)
    if after.isspace() or unicodedata.category(after).startswith("M"):
        return ()
    if unicodedata.category(before).startswith("P") and after.isalnum():
        return (Kind.PUNCTUATION,)
    return (Kind.HYPHENATED, Kind.IN_WORD) if after.isalpha() else (Kind.IN_WORD,)


def _text(text: str, line: _Line, start: int, end: Break) -> str:
    """A word that the edition split at one of its own line breaks may have a hyphen of its own."""
    piece = text[start : end.position].strip() + line.hyphen * (end.kind is Kind.HYPHENATED)
    spellings = [_EDITIONS_HYPHEN.sub(kept, piece).replace("\n", " ") for kept in ("", r"\1")]
    return spellings[0] if spellings[0] == spellings[1] else max(spellings, key=line.evidence.log_probability)
