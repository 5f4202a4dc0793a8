"""Fitting the base model's alphabet to the way that a user transcribes.

A character that the transcriptions lack may be one that the user never writes, such as ſ, or one that a few
pages happen to lack, such as Q. The first kind must go, and the second is worth keeping.
"""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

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


class ClassMap(NamedTuple):
    """A new alphabet, and where its classes come from in an old one."""

    alphabet: Alphabet
    sources: np.ndarray  # (classes,): the old class that each starts from, or -1
    succeeds: np.ndarray  # (classes,): whether it takes that class's place


def fitted_classes(
    base: RecognitionModel, corpus: Corpus, threads: Threads, alphabet: Alphabet | None = None
) -> ClassMap:
    """The base reads some lines, which shows how it differs from the user. `alphabet` may be settled."""
    sample = slice(0, None, -(-len(corpus) // _READ_LINES))
    lines = list(map(corpus.line, range(len(corpus))[sample]))
    results = Recognizer(base).read_prepared(lines, threads, DecodingOptions(greedy=True))
    readings = [reading.text for reading in results]
    if alphabet is None:
        alphabet = Alphabet.from_texts(
            corpus.texts, spare_characters(base.alphabet.units, corpus.texts, readings)
        )
    return map_classes(base.alphabet, alphabet, substitutions(corpus.texts[sample], readings))


def substitutions(texts: Sequence[str], readings: Sequence[str]) -> dict[str, str]:
    """What is most often read in place of a character, if that is so for half of its occurrences or more."""
    pairs = Counter(
        (text[edit.src_pos], reading[edit.dest_pos])
        for text, reading in zip(texts, readings, strict=True)
        for edit in Levenshtein.editops(text, reading)
        if edit.tag == "replace"
    )
    counts = Counter("".join(texts))
    return {written: read for (written, read), times in pairs.most_common() if 2 * times >= counts[written]}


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


def map_classes(old: Alphabet, new: Alphabet, read_as: Mapping[str, str]) -> ClassMap:
    """A new character starts from the one that it is `read_as`, or else from one that looks like it.

    Both alphabets are our own kind, with a class for each unit and the blank last.
    """
    succeeds = np.array([unit in old.indices for unit in new.units] + [True])
    models = (unit if unit in old.indices else read_as.get(unit, unit) for unit in new.units)
    sources = np.array([*map(old.parent_class, models), old.blank])
    taken = {-1, *sources[succeeds].tolist()}
    for code in np.flatnonzero(~succeeds).tolist():
        succeeds[code] = sources[code] not in taken
        taken.add(sources[code])
    return ClassMap(new, sources, succeeds)


def ngram_for(base: RecognitionModel, classes: ClassMap) -> NGram | None:
    """The base model's n-grams in the new classes."""
    if base.language.ngram is None:
        return None
    alphabet, sources, succeeds = classes
    old, new = ngram_symbols(base.alphabet)[sources[succeeds]], ngram_symbols(alphabet)[succeeds]
    # All digits share a symbol, so a digit and another character cannot stand in for each other.
    alike = np.equal(_is_digit(base.alphabet)[sources[succeeds]], _is_digit(alphabet)[succeeds])
    symbols = np.full(base.alphabet.classes, -1)
    symbols[old[alike]] = new[alike]
    return renumbered(base.language.ngram, symbols, alphabet.classes)


def _is_digit(alphabet: Alphabet) -> np.ndarray:
    return np.array([unit.isdecimal() for unit in alphabet.units] + [False])
