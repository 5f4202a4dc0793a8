"""Network outputs made up from what a line shows, so that tests need no images and no model."""

import random
import string

import numpy as np

from lstmnet.decoding import Decoder, Frames
from lstmnet.ground_truth.evidence import LineEvidence
from lstmnet.lines.alphabet import Alphabet

ALPHABET = Alphabet.from_texts([string.ascii_letters + string.digits + ".,'-¬&ſé"])
DECODER = Decoder(ALPHABET)


def evidence(shown, read=None, doubt=1e-6, decoder=DECODER):
    """Where `read` differs from `shown`, which is as long, the right character comes second."""
    alphabet = decoder.alphabet
    probabilities = np.full((3 * len(shown) + 1, alphabet.classes), doubt, np.float32)
    probabilities[:, alphabet.blank] = 1
    for at, (right, first) in enumerate(zip(shown, read or shown, strict=True)):
        frame = probabilities[3 * at + 1]
        frame[alphabet.blank], frame[alphabet.indices[right]], frame[alphabet.indices[first]] = doubt, 0.2, 1
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return LineEvidence(decoder, Frames(probabilities, 0, 1, len(probabilities)))


def misread(text, rate, rng):
    return "".join(rng.choice("aeinrst") if each != " " and rng.random() < rate else each for each in text)


def prose(lines, seed=0, letters="abcdefghklmnoprstu"):
    rng = random.Random(seed)
    return [
        " ".join("".join(rng.choices(letters, k=rng.randint(2, 8))) for _ in range(rng.randint(4, 7)))
        for _ in range(lines)
    ]
