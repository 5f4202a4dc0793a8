"""Several models reading one line. They need share no alphabet or stride, as they only weigh texts."""

import functools
import math
import statistics
from collections.abc import Sequence

from lstmnet.decoding.decoder import Decoder, Scored
from lstmnet.decoding.reading import Character, Frames, Reading

PROPOSALS = 4  # From each model, where texts cannot be spliced.
LEAST_DOUBT = 0.5  # A model weighs the less, the more errors it expects in the line, plus this.
MAX_EDITS = 64
NO_ROOM = -1e6  # The score from a model that has too few frames for a text.


class Ensemble:
    """Takes the text with the highest weighted sum of scores. `frames` holds one `Frames` a model."""

    def __init__(self, decoders: Sequence[Decoder]) -> None:
        self.decoders = tuple(decoders)

    def decode(self, frames: Sequence[Frames], source: str = "") -> Reading:
        found = self.best(frames, 1, source) if len(self.decoders) > 1 else []
        return found[0] if found else self.decoders[0].decode(frames[0], source)

    def best(self, frames: Sequence[Frames], n: int, source: str = "") -> list[Reading]:
        """Up to `n` readings with different texts, best first."""
        if len(self.decoders) == 1:
            return self.decoders[0].best(frames[0], n, source)
        members = list(zip(self.decoders, frames, strict=True))
        opinions: dict[str, list[Scored]] = {}

        options = self.decoders[0].options
        binds = options.pattern is not None or options.words is not None
        if n == 1 and not binds:
            proposals = [[decoder.decode(own)] for decoder, own in members]
        else:
            proposals = [decoder.best(own, PROPOSALS if 0 < n < PROPOSALS else n) for decoder, own in members]
        weights = [1 / (LEAST_DOUBT - math.log(own[0].confidence + 1e-9)) if own else 0 for own in proposals]

        def score(text: str) -> float:
            if text not in opinions:
                opinions[text] = [decoder.weigh(own, text, source) for decoder, own in members]
            return math.fsum(
                w * max(each.score, NO_ROOM) for w, each in zip(weights, opinions[text], strict=True)
            )

        texts = list(dict.fromkeys(each.text for own in proposals for each in own if not each.error))
        if not texts:
            return []
        leader = max(texts, key=score)
        if not binds:
            # Models err in different places, so the best text may be one that none proposed.
            text, untouched = leader, len(leader)
            for start, stop, replacements in _disputes(leader, texts):
                if stop <= untouched:
                    variants = [text, *(text[:start] + new + text[stop:] for new in replacements)]
                    chosen = max((each for each in variants if each == each.strip()), key=score)
                    text, untouched = chosen, untouched if chosen == text else start
        return [_merged(opinions[text]) for text in sorted(opinions, key=score, reverse=True)[:n]]


def _disputes(leader: str, texts: Sequence[str]) -> list[tuple[int, int, list[str]]]:
    """The spans of `leader` that other texts replace, with what, from the end backward."""
    from rapidfuzz.distance import Levenshtein

    edits: dict[tuple[int, int], list[str]] = {}
    for text in texts:
        start = own_start = 0
        for same in Levenshtein.editops(leader, text).as_matching_blocks():
            if (start, own_start) != (same.a, same.b):
                new = text[own_start : same.b]
                if len(new) == same.a - start:  # Of neighbouring substitutions, only some may be right.
                    for place, character in enumerate(new, start):
                        edits.setdefault((place, place + 1), []).append(character)
                else:
                    edits.setdefault((start, same.a), []).append(new)
            start, own_start = same.a + same.size, same.b + same.size
    return [(*span, edits[span]) for span in sorted(list(edits)[:MAX_EDITS], reverse=True)]


def _merged(opinions: Sequence[Scored]) -> Reading:
    readings = [opinion.reading for opinion in opinions if opinion.score > NO_ROOM] or [opinions[0].reading]
    confidence = statistics.fmean(reading.confidence for reading in readings)
    return Reading(readings[0].source, readings[0].text, confidence, functools.partial(_characters, readings))


def _characters(readings: Sequence[Reading]) -> list[Character]:
    """The first model's characters, each with the mean confidence of all models."""
    opinions = [[each.confidence for each in reading.characters for _ in each.text] for reading in readings]
    merged, start = [], 0
    for each in readings[0].characters:
        confidence = statistics.fmean(min(own[start : start + len(each.text)]) for own in opinions)
        merged.append(Character(each.text, confidence, each.left, each.right))
        start += len(each.text)
    return merged
