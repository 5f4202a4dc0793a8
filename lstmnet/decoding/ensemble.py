"""Several models reading one line. They need share no alphabet or stride, as they only weigh texts."""

import functools
import statistics
from collections.abc import Sequence

from lstmnet.decoding.decoder import Decoder, Scored
from lstmnet.decoding.reading import Character, Frames, Reading

PROPOSALS = 6  # From each model.
MAX_EDITS = 64
NO_ROOM = -1e6  # The score from a model that has too few frames for a text.


class Ensemble:
    """Takes the text with the highest sum of the models' scores. `frames` holds one `Frames` for each."""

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

        def score(text: str) -> float:
            if text not in opinions:
                opinions[text] = [decoder.weigh(own, text, source) for decoder, own in members]
            return sum(max(opinion.score, NO_ROOM) for opinion in opinions[text])

        texts = list(dict.fromkeys(decoder.decode(own).text for decoder, own in members)) if n == 1 else []
        if len(texts) != 1 or not texts[0]:
            count = n if not 1 <= n <= PROPOSALS else PROPOSALS
            texts = list(
                dict.fromkeys(each.text for decoder, own in members for each in decoder.best(own, count))
            )
        if not texts:
            return []
        leader, options = max(texts, key=score), self.decoders[0].options
        if options.pattern is None and options.words is None:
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
                edits.setdefault((start, same.a), []).append(text[own_start : same.b])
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
