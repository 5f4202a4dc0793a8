"""What a line's image says about a text: which of the model's objections to it are strong."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from lstmnet.decoding import Decoder, Frames, Reading
from lstmnet.evaluation.scores import differences, grapheme_clusters

IMPOSSIBLE = -1000.0  # The log probability of a text that is too long for its line.


class Change(NamedTuple):
    """One place where a reading differs from a text."""

    start: int  # In the text.
    old: str
    new: str
    gain: float  # The log of how much likelier the text becomes with this change alone.


class LineEvidence(Reading):
    """A reading that can also score other texts. `log_probability(text)` includes the language model."""

    __slots__ = ("log_probability",)

    def __init__(self, decoder: Decoder, frames: Frames, source: str = "") -> None:
        reading = decoder.decode(frames, source)
        super().__init__(source, reading.text, reading.confidence, error=reading.error)
        kept = replace(frames, probabilities=frames.probabilities.copy(), pixels=None)
        self.log_probability: Callable[[str], float] = cache(
            lambda text: max(float(decoder.score_text(kept, text).score), IMPOSSIBLE)
        )

    def changes(self, text: str) -> list[Change]:
        """Those that turn `text` into the reading, in order."""
        found, start = [], 0
        for agree, old, new in differences(grapheme_clusters(text), grapheme_clusters(self.text)):
            if not agree:
                change = Change(start, old, new, 0.0)
                gain = self.log_probability(changed(text, [change])) - self.log_probability(text)
                found.append(change._replace(gain=gain))
            start += len(old)
        return found


def changed(text: str, changes: Sequence[Change]) -> str:
    """`changes` are in order."""
    for start, old, new, _ in reversed(changes):
        text = text[:start] + new + text[start + len(old) :]
    return text.strip()
