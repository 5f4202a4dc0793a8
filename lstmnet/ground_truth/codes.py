"""Rendering random texts that match a pattern, such as serial numbers."""

import os
import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from lstmnet.decoding.automaton import build_automaton, named_characters
from lstmnet.decoding.pattern import unit_table
from lstmnet.errors import InputError
from lstmnet.lines.synthesis import Synthesis, require_seed, synthesize_lines

DEFAULT_COUNT, MAX_COUNT = 1000, 1_000_000
_ASCII = string.ascii_letters + string.digits + string.punctuation + " "
_OPEN_REPEATS = 10  # About how many characters * and + may add.
_MAX_FAILURES = 1000  # In a row.


def synthesize_codes(
    pattern: str | re.Pattern[str],
    folder: str | os.PathLike[str],
    fonts: Sequence[str | os.PathLike[str]] = (),
    threads: int | None = None,
    *,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
    **options: Any,
) -> Synthesis:
    """As `synthesize`, for `count` random texts that match `pattern` as a whole."""
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"the count cannot be {count}", f"use 1 to {MAX_COUNT:,}")
    require_seed(seed)
    try:
        lines = dict(enumerate(islice(random_matches(pattern, np.random.default_rng(seed)), count), 1))
    except InputError as error:
        raise error.at("--pattern") from error
    return synthesize_lines(
        lines, "--pattern", f"code{seed}", Path(folder), fonts, threads, seed=seed, **options
    )


def random_matches(pattern: str | re.Pattern[str], rng: np.random.Generator) -> Iterator[str]:
    """Without end. Each possible length is as likely as another, and so is each possible next character.

    The characters are printable ASCII and those that the pattern names.
    """
    characters = sorted(filter(str.isprintable, {*_ASCII, *named_characters(pattern)}))
    automaton = build_automaton(pattern, characters)
    table, columns = unit_table(automaton, characters)
    column_of = np.array(columns)
    # can_end[n][state]: whether exactly n more characters can complete a match. State -1 is failure.
    can_end = [np.append(automaton.accepting, False)]
    for _ in range(len(table) + _OPEN_REPEATS):
        can_end.append(np.append(can_end[-1][table].any(axis=1), False))
    lengths = [length for length in range(1, len(can_end)) if can_end[length][0]]
    failures = 0
    while lengths and failures < _MAX_FAILURES:
        state, text = 0, ""
        for left in reversed(range(lengths[rng.integers(len(lengths))])):
            possible = np.flatnonzero(can_end[left][table[state]][column_of])
            chosen = possible[rng.integers(len(possible))]
            state, text = table[state, columns[chosen]], text + characters[chosen]
        failures += 1
        if text == unicodedata.normalize("NFC", " ".join(text.split())):
            failures = 0
            yield text
    raise InputError(
        "matches no text that an image can show",
        "name any characters beyond ASCII, and ask for no spaces at the ends or in a row",
    )
