"""Fitting the base model's alphabet to the way that a user transcribes.

A character that the transcriptions lack may be one that the user never writes, such as ſ, or one that a few
pages happen to lack, such as Q. The first kind must go, and the second is worth keeping.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from lstmnet.decoding import DecodingOptions
from lstmnet.decoding.mixing import renumbered
from lstmnet.decoding.ngram import NGram
from lstmnet.decoding.units import ngram_symbols
from lstmnet.lines.alphabet import Alphabet
from lstmnet.models import RecognitionModel
from lstmnet.recognizer import Recognizer
from lstmnet.text.lookalikes import similar_characters
from lstmnet.threads import Threads
from lstmnet.training.tasks.recognition.corpus import Corpus

_READ_LINES = 300
_MISREADINGS, _MISREAD_SHARE = 4, 0.002  # A character that is read more often than both is on the page.
_TELLING_LENGTH = 2000  # Characters: a page. So much text shows which kinds of characters it has.
_COMPLETE_LENGTH = 30_000  # What so much text lacks is too rare to matter.


def alphabet_for(base: RecognitionModel, corpus: Corpus, threads: Threads) -> Alphabet:
    step = -(-len(corpus) // _READ_LINES)
    lines = [corpus.line(number) for number in range(0, len(corpus), step)]
    readings = Recognizer(base).read_prepared(lines, threads, DecodingOptions(greedy=True))
    spare = spare_characters(base.alphabet.units, corpus.texts, [reading.text for reading in readings])
    return Alphabet.from_texts(corpus.texts, spare)


def spare_characters(known: Sequence[str], texts: Sequence[str], readings: Sequence[str]) -> set[str]:
    """Those of the `known` characters that `texts` lack only by chance. `readings` are of the same lines."""
    used, read, length = set().union(*texts), Counter("".join(readings)), sum(map(len, texts))
    if length >= _COMPLETE_LENGTH:
        return set()
    misreadings = max(_MISREADINGS, _MISREAD_SHARE * read.total())
    traits = set().union(*map(_traits, used))
    replaced = {other for each in used.difference(known) for other in _replaceable_by(each)}
    return {
        character
        for character in set(known) - used - replaced
        if read[character] <= misreadings and (length < _TELLING_LENGTH or _traits(character) <= traits)
    }


def _replaceable_by(character: str) -> list[str]:
    """Whoever writes ’ or ¬ has no use for the base model's ' or -. A new letter replaces none."""
    return [] if character.isalnum() else list(similar_characters(character))


def _traits(character: str) -> set[str]:
    """A letter's case, and all that it has beyond ASCII. Whoever writes ê and Q would also write Â."""
    beyond_ascii = {part for part in unicodedata.normalize("NFD", character.lower()) if not part.isascii()}
    return beyond_ascii | ({unicodedata.category(character)} if character.isalpha() else set())


def source_classes(old: Alphabet, new: Alphabet) -> tuple[np.ndarray, np.ndarray]:
    """For each class of `new`: the class of `old` that it starts from, or -1; and whether it takes its place.

    Both alphabets are our own kind, with a class for each unit and the blank last.
    """
    sources = np.array([old.parent_class(unit) for unit in new.units] + [old.blank])
    succeeds = np.array([unit in old.indices for unit in new.units] + [True])
    taken = {-1, *sources[succeeds].tolist()}
    for code in np.flatnonzero(~succeeds).tolist():
        succeeds[code] = sources[code] not in taken
        taken.add(sources[code])
    return sources, succeeds


def ngram_for(base: RecognitionModel, alphabet: Alphabet) -> NGram | None:
    """The base model's n-grams in the classes of `alphabet`."""
    if base.language.ngram is None:
        return None
    sources, succeeds = source_classes(base.alphabet, alphabet)
    old, new = ngram_symbols(base.alphabet)[sources[succeeds]], ngram_symbols(alphabet)[succeeds]
    symbols = np.full(base.alphabet.classes, -1)
    symbols[old] = new
    return renumbered(base.language.ngram, symbols, alphabet.classes)
