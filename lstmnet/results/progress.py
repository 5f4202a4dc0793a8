"""The progress bar of a command that reads lines or pages."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from lstmnet.decoding import Reading
from lstmnet.lines.line import Line
from lstmnet.lines.page_lines import OnPage
from lstmnet.recognizer.pages import by_page

Item = TypeVar("Item")


def with_progress(
    results: Iterable[tuple[Line, Reading]], paths: Sequence[Path]
) -> Iterator[tuple[Line, Reading]]:
    """Pass on the `results` for `paths`. They are counted in pages if the first is on one, else in lines."""
    rest = iter(results)
    first = list(islice(rest, 1))
    if first and isinstance(first[0][0], OnPage):
        for _, group in counting_pages(by_page(chain(first, rest)), paths):
            yield from group
    else:
        from tqdm import tqdm

        yield from tqdm(chain(first, rest), unit=" lines", delay=1, leave=False)


def counting_pages(pages: Iterable[Item], paths: Sequence[Path]) -> Iterable[Item]:
    from tqdm import tqdm

    from lstmnet.lines.sources.scans import find_scans

    total = sum(1 for _ in find_scans(paths)) or None
    return tqdm(pages, total=total, unit=" pages", delay=1, leave=False)  # type: ignore[no-any-return]


def is_watched() -> bool:
    return sys.stderr.isatty()
