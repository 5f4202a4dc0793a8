"""From held-out readings to the transcriptions that are probably wrong."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from lstmnet.ground_truth.evidence import IMPOSSIBLE, Change, LineEvidence, changed

_STRONG = 10.0  # A model's own misreadings seldom reach it.
# Shares of characters that differ. Unrelated texts differ in about 0.75.
_UNRELATED, _RELATED = 0.55, 0.4
_LEAST_LENGTH = 4  # Of a reading that can be traced to another line's text.
_NEIGHBOURS, _NEAREST_UNRELATED = 3, 1000  # On each side, the lines whose texts are tried.


@dataclass(frozen=True)
class Suspect:
    """`score` grows with how much likelier `suggestion` is than `text`; docs/ground-truth.md defines it."""

    source: str
    text: str
    suggestion: str
    score: float
    kind: Literal["differs", "swapped", "shifted"] = "differs"
    other: str | None = None  # The source of the line that has this line's text, if swapped or shifted.
    pixels: np.ndarray | None = field(default=None, repr=False, compare=False)  # As the model saw the line.

    def to_json(self) -> dict[str, Any]:
        fields = {"source": self.source, "text": self.text, "suggestion": self.suggestion}
        return fields | {"score": round(self.score, 2), "kind": self.kind, "other": self.other}


def suspect_of(source: str, text: str, evidence: LineEvidence) -> Suspect | None:
    """None if the model prefers nothing to `text`.

    Only the strongest difference counts. On a hard line the model's own many small errors would otherwise
    outweigh one plain error of the transcriber.
    """
    if evidence.text == text:
        return None
    if _is_unrelated(text, evidence.text) or evidence.log_probability(text) == IMPOSSIBLE:
        gain = evidence.log_probability(evidence.text) - evidence.log_probability(text)
        changes = [Change(0, text, evidence.text, gain)]
    else:
        changes = evidence.changes(text)
    if (score := max(map(_strength, changes))) <= 0:
        return None
    strong = [each for each in changes if _strength(each) >= min(_STRONG, score)]
    return Suspect(source, text, changed(text, strong), score)


def _strength(change: Change) -> float:
    """A long difference gains more than a short one, even where it is the model that errs."""
    return change.gain / math.sqrt(max(len(change.old), len(change.new)))


def _is_unrelated(text: str, reading: str) -> bool:
    return len(reading) >= _LEAST_LENGTH and Levenshtein.normalized_distance(text, reading) > _UNRELATED


def with_misplaced(
    suspects: dict[int, Suspect], texts: Sequence[str], sources: Sequence[str]
) -> dict[int, Suspect]:
    """Where an image shows another line's text, suggest that text. `suspects` go by their lines' numbers."""
    unrelated = sorted(
        number for number, each in suspects.items() if _is_unrelated(each.text, each.suggestion)
    )
    owners = {}
    for number in unrelated:
        place = bisect_left(unrelated, number)
        nearby = range(max(0, number - _NEIGHBOURS), min(len(texts), number + _NEIGHBOURS + 1))
        others = {*nearby, *unrelated[max(0, place - _NEAREST_UNRELATED) : place + _NEAREST_UNRELATED]}
        nearest_first = sorted(others, key=lambda other: abs(other - number))
        if match := process.extractOne(
            suspects[number].suggestion,
            {other: texts[other] for other in nearest_first},
            scorer=Levenshtein.normalized_distance,
            score_cutoff=_RELATED,
        ):
            owners[number] = match[2]
    return suspects | {
        number: replace(
            suspects[number],
            suggestion=texts[owner],
            kind="swapped" if owners.get(owner) == number else "shifted",
            other=sources[owner],
        )
        for number, owner in owners.items()
    }
