"""Comparing an edition's spelling with the page's. Ground truth must be spelt as on the page."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from lstmnet.ground_truth.edition import Edition, folded
from lstmnet.ground_truth.evidence import Change, LineEvidence, changed

# Gains are in nats. Above this one the image contradicts the edition. It rises where the model is unsure.
_CONTRADICTION, _CONTRADICTION_AN_ERROR_RATE = 5.0, 100.0
# This share of that gain is enough if the model objects again and again, in most places with those letters.
_HINT, _LEAST_REPEATS, _LEAST_SHARE = 0.35, 3, 0.5
_OLD_FORMS = {"ſ": "s", "ꝛ": "r", "&": r"\bet\b"}  # With the pattern that an edition has in their place.


class SpellingCheck:
    """Learns from each page which letters this edition respells."""

    def __init__(self, edition: Edition) -> None:
        self._old_forms = [form for form in _OLD_FORMS if form not in edition.text]
        self._objections: Counter[tuple[str, str]] = Counter()  # By `_in_context`.
        self._occurrences: Counter[str] = Counter()  # Of each run of up to four characters in the texts.

    def page(self, texts: Sequence[str], lines: Sequence[LineEvidence]) -> list[str | None]:
        """Each text with the letter forms, capitals and accents that its image clearly shows.

        None where the image shows other letters or words: to correct those would pass off the model's own
        reading as ground truth.
        """
        forms = [form for form in self._old_forms if any(form in line.text for line in lines)]
        texts = [_with_old_forms(text, line, forms) for text, line in zip(texts, lines, strict=True)]
        expected_errors = sum((1 - line.confidence) * len(line.text) for line in lines)
        error_rate = expected_errors / max(1, sum(len(line.text) for line in lines))
        limit = _CONTRADICTION + _CONTRADICTION_AN_ERROR_RATE * error_rate
        objections = [
            [each for each in line.changes(text) if each.gain > _HINT * limit and not _is_convention(each)]
            for text, line in zip(texts, lines, strict=True)
        ]
        for text, changes in zip(texts, objections, strict=True):
            self._objections.update(_in_context(text, each) for each in changes)
            self._occurrences.update(
                f" {text} "[start : start + length] for length in (2, 3, 4) for start in range(len(text) + 1)
            )
        return [self._respelt(text, changes, limit) for text, changes in zip(texts, objections, strict=True)]

    def _respelt(self, text: str, changes: Sequence[Change], limit: float) -> str | None:
        clear = [each for each in changes if each.gain > limit]
        if any(folded(each.old) != folded(each.new) for each in clear):
            return None
        if any(self._recurs(*_in_context(text, each)) for each in changes if each not in clear):
            return None
        return changed(text, clear)

    def _recurs(self, letters: str, new: str) -> bool:
        return self._objections[letters, new] >= max(
            _LEAST_REPEATS, _LEAST_SHARE * self._occurrences[letters]
        )


def _in_context(text: str, change: Change) -> tuple[str, str]:
    """The changed characters with one more on each side, and what they become."""
    return f" {text} "[change.start : change.start + len(change.old) + 2], change.new


def _with_old_forms(text: str, line: LineEvidence, forms: Sequence[str]) -> str:
    for form in forms:
        for match in reversed(list(re.finditer(_OLD_FORMS[form], text))):
            text = max(text, text[: match.start()] + form + text[match.end() :], key=line.log_probability)
    return text


def _is_convention(change: Change) -> bool:
    """Whether it concerns only spaces, or which kind of quote or dash is typed. No image settles those."""
    old, new = ("".join(text.split()) for text in (change.old, change.new))
    has_letters = any(unicodedata.category(character).startswith("L") for character in old + new)
    return old == new or (not has_letters and folded(old) == folded(new))
