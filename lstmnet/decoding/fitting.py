"""Fitting a `Language`: n-grams on the training text, weights and calibration on the validation lines."""

import contextlib
import itertools
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lstmnet.decoding.decoder import Decoder
from lstmnet.decoding.language import Language
from lstmnet.decoding.mixing import fit_shares, mixed
from lstmnet.decoding.ngram import ORDER, NGram
from lstmnet.decoding.paths import line_uncertainty
from lstmnet.decoding.reading import Frames, Reading
from lstmnet.decoding.units import ngram_symbols
from lstmnet.errors import InputError
from lstmnet.lines.alphabet import Alphabet

Validation = Sequence[tuple[Frames, str]]

MAX_TRAINING_CHARACTERS = 5_000_000
MAX_VALIDATION_FRAMES = 100_000
_STAND_IN_LINES = 200  # Training lines, where there are no validation lines.
NGRAM_WEIGHTS = 0.15, 0.3, 0.45, 0.6, 0.8
# Multiples of the bonus that would just offset the n-gram cost of an average character.
INSERTION_FACTORS = 0.5, 1.0, 1.75
# With fewer validation characters, chance would pick among these. A mixture then gets the usual pair.
MIN_CHARACTERS_TO_CHOOSE, USUAL_WEIGHTING = 3000, (0.65, 1.3)
OWN_SHARE_FACTOR = 0.3  # In a mixture the training text counts for less: the network has learned it already.
MIN_CONTEXT_GAIN = 0.1  # Nats per code by which the n-grams must beat a unigram model.
# The standard errors by which each must cut the errors. N-grams have passed MIN_CONTEXT_GAIN already.
DICTIONARY_EVIDENCE, NGRAM_EVIDENCE = 1.5, 0.0
# The strength of the L2 penalty that pulls calibration toward the identity, or toward one that was fitted.
CALIBRATION_PRIOR, FITTED_CALIBRATION_PRIOR = 2.0, 30.0


def fit_language(
    alphabet: Alphabet,
    training_texts: Iterable[str],
    validation: Validation,
    start: Language | None = None,
    ctc: bool = True,
    others: Sequence[NGram] = (),
) -> Language:
    """Keeps the dictionaries of `start`, but uses them, and new n-grams, only where they help.

    The new n-grams are mixed with the `others`, each as far as it helps to predict the validation lines.
    """
    held_out = {text for _, text in validation}
    texts = [text for text in training_texts if text not in held_out]
    lines = _sample(
        validation, (len(frames.probabilities) for frames, _ in validation), MAX_VALIDATION_FRAMES
    )
    start = start or Language()
    plain = Language(dictionaries=start.dictionaries, word_bonus=0.0)

    best, errors = plain, _errors(Decoder(alphabet, plain, ctc=ctc), lines)
    if errors.any() and plain.dictionaries.words:
        candidates = [
            replace(plain, word_bonus=bonus) for bonus in (Language.word_bonus / 2, Language.word_bonus)
        ]
        best, errors = _select(alphabet, ctc, lines, best, errors, candidates, DICTIONARY_EVIDENCE)
    truths = [text for _, text in lines]
    if others and (sum(map(len, truths)) < MIN_CHARACTERS_TO_CHOOSE or not errors.any()):
        candidates = _ngram_candidates(alphabet, texts, truths, others, best, [USUAL_WEIGHTING])
        best = candidates[0] if candidates else best
    elif errors.any():
        weightings = itertools.product(NGRAM_WEIGHTS, INSERTION_FACTORS)
        candidates = _ngram_candidates(alphabet, texts, truths, others, best, weightings)
        best, errors = _select(alphabet, ctc, lines, best, errors, candidates, NGRAM_EVIDENCE)

    decoder = Decoder(alphabet, best, ctc=ctc)
    return replace(best, **_calibration([(decoder.decode(frames), text) for frames, text in lines], start))


def estimate_ngram(alphabet: Alphabet, texts: Sequence[str], order: int = ORDER) -> NGram | None:
    """From those `texts` that the alphabet can write, or from a sample of them. None if there are none."""
    lines = _encoded(alphabet, _sample(texts, map(len, texts), MAX_TRAINING_CHARACTERS))
    return NGram.from_lines(lines, alphabet.blank, ngram_symbols(alphabet), order) if lines else None


def _sample(items: Sequence, sizes: Iterable[int], limit: int) -> Sequence:
    """A seeded sample of `items` whose sizes add up to about `limit`, or all of them if they fit."""
    total = sum(sizes)
    return (
        items if total <= limit else random.Random(0).sample(list(items), max(1, len(items) * limit // total))
    )


def _encoded(alphabet: Alphabet, texts: Iterable[str]) -> list[np.ndarray]:
    lines = []
    for text in texts:
        with contextlib.suppress(InputError):
            lines.append(alphabet.encode(text))
    return lines


def _ngram_candidates(
    alphabet: Alphabet,
    texts: Sequence[str],
    held_out: Sequence[str],
    others: Sequence[NGram],
    base: Language,
    weightings: Iterable[tuple[float, float]],
) -> list[Language]:
    """Settings worth trying: none if context does not help to predict the text, as in serial numbers."""
    symbols, boundary = ngram_symbols(alphabet), alphabet.blank
    ngram, unigram = estimate_ngram(alphabet, texts), estimate_ngram(alphabet, texts, order=1)
    lines = [symbols[line] for line in _encoded(alphabet, held_out or texts[:_STAND_IN_LINES])]
    if ngram is None or unigram is None or not sum(map(len, lines)):
        return []
    if others:
        shares = fit_shares([ngram, *others], lines if held_out else [], boundary)
        shares[0] *= OWN_SHARE_FACTOR
        ngram = mixed([ngram, *others], shares / shares.sum(), alphabet.classes)
    cost = _cross_entropy(ngram, lines, boundary)
    if cost > _cross_entropy(unigram, lines, boundary) - MIN_CONTEXT_GAIN:
        return []
    return [
        replace(base, ngram=ngram, ngram_weight=weight, insertion_bonus=min(factor * weight * cost, 5.0))
        for weight, factor in weightings
    ]


def _cross_entropy(ngram: NGram, lines: Sequence[np.ndarray], boundary: int) -> float:
    """In nats per symbol."""
    return -sum(ngram.log_probability(line, boundary) for line in lines) / sum(map(len, lines))


def _errors(decoder: Decoder, lines: Validation) -> np.ndarray:
    """The edit distance of each line."""
    from rapidfuzz.distance import Levenshtein

    return np.array([Levenshtein.distance(decoder.decode(frames).text, text) for frames, text in lines])


def _select(
    alphabet: Alphabet,
    ctc: bool,
    lines: Validation,
    current: Language,
    errors: np.ndarray,
    candidates: list[Language],
    evidence: float,
) -> tuple[Language, np.ndarray]:
    """The first candidate with the fewest errors, if it beats `current` by `evidence` standard errors."""
    tried = [(each, _errors(Decoder(alphabet, each, ctc=ctc), lines)) for each in candidates]
    best, fewest = min(tried, key=lambda pair: pair[1].sum(), default=(current, errors))
    gains = errors - fewest
    return (best, fewest) if gains.sum() > evidence * np.sqrt((gains**2).sum()) else (current, errors)


def character_outcomes(results: Iterable[tuple[Reading, str]]) -> tuple[np.ndarray, np.ndarray]:
    """The confidence of each character read, and whether it agrees with the transcription."""
    from rapidfuzz.distance import Levenshtein

    confidences, outcomes = [], []
    for reading, text in results:
        wrong = {edit.src_pos for edit in Levenshtein.editops(reading.text, text) if edit.tag != "insert"}
        start = 0
        for character in reading.characters:
            confidences.append(character.confidence)
            outcomes.append(wrong.isdisjoint(range(start, start + len(character.text))))
            start += len(character.text)
    return np.array(confidences), np.array(outcomes, bool)


def _calibration(results: list[tuple[Reading, str]], start: Language) -> dict[str, Any]:
    """Logistic regression of whether a character is right on its log odds and its line's uncertainty."""
    confidences, right = character_outcomes(results)
    lines = [[1 - each.confidence for each in reading.characters] for reading, _ in results]
    uncertainties = np.repeat(
        [line_uncertainty(sum(line) / (len(line) or 1)) for line in lines], np.fromiter(map(len, lines), int)
    )
    raw = confidences.clip(1e-7, 1 - 1e-7)
    features = np.column_stack([np.log(raw / (1 - raw)), np.ones(len(raw)), uncertainties])
    centre = np.array([start.slope, start.intercept, start.uncertainty_slope])
    strength = CALIBRATION_PRIOR if start.slope == 1 else FITTED_CALIBRATION_PRIOR
    prior = strength * np.diag([4.0, 1.0, 2.0])
    fit = np.zeros(3)  # Newton's method overshoots from a confident start, but not from this one.
    for _ in range(25):
        predicted = 0.5 + 0.5 * np.tanh(features @ fit / 2)
        gradient = features.T @ (right - predicted) - prior @ (fit - centre)
        fit += np.linalg.solve((features.T * predicted * (1 - predicted)) @ features + prior, gradient)
    values = fit.clip([0.05, -8, -4], [4, 8, 4]).tolist()
    return dict(zip(("slope", "intercept", "uncertainty_slope"), values, strict=True))
