"""Plain text, such as an edition, as n-grams for the language model."""

import logging
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from lstmnet.cluster import blocks_of
from lstmnet.decoding import estimate_ngram
from lstmnet.decoding.ngram import NGram
from lstmnet.errors import InputError
from lstmnet.lines.alphabet import Alphabet
from lstmnet.storage import normalized, read_text

MAX_TEXT_BYTES = 100_000_000
_LONGEST_RUN = 200  # Words. A large text is sampled by runs, and may be one paragraph.

_log = logging.getLogger("lstmnet")


def read_plain_text(path: Path) -> str:
    try:
        if text := normalized(read_text(str(path), MAX_TEXT_BYTES)):
            return text
        raise InputError("is empty", "give --text a file with running text")
    except InputError as error:
        raise error.at(path) from error


def ngrams_of(texts: Sequence[tuple[Path, str]], alphabet: Alphabet) -> list[NGram]:
    """One for each file, without the words that the alphabet cannot write."""
    ngrams = []
    for path, text in texts:
        unknown = {each for each in set(text) if not each.isspace() and alphabet.tokenize(each)[1]}
        runs = [run for line in text.splitlines() for run in _writable_runs(line, unknown)]
        if (ngram := estimate_ngram(alphabet, runs)) is None:
            cause = "has no word that the characters of the transcriptions can write"
            raise InputError(cause, "give --text a text in the same script", path)
        if unknown:
            message = "%s: left out the words with characters that the model lacks, such as %s"
            _log.info(message, path, " ".join(map(repr, sorted(unknown)[:5])))
        ngrams.append(ngram)
    return ngrams


def _writable_runs(line: str, unknown: set[str]) -> list[str]:
    groups = (list(words) for is_writable, words in groupby(line.split(), unknown.isdisjoint) if is_writable)
    return [" ".join(run) for words in groups for run in blocks_of(words, _LONGEST_RUN)]
