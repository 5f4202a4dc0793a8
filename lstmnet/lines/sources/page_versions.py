"""Choosing one of the files that describe the same page."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from lstmnet.document import Page
from lstmnet.errors import InputError
from lstmnet.lines.sources.pages import PageFile

Version: TypeAlias = tuple[PageFile, int]  # A file, and the number of a page in it.

_FORMATS = ("hocr", "alto", "page")  # The best last: PAGE always has polygons, and hOCR seldom.
_COMPARED_LINES = 200  # Of a page. More would not change the outcome, and the cost is their square.


def redundant(versions: Sequence[Version], read: Callable[[PageFile], list[Page]]) -> Iterator[Version]:
    """Those of `versions` whose lines a better one covers too.

    Files that describe different parts of one image, such as the halves of a double page, all stay.
    """
    pages = []
    for file, number in versions:
        with contextlib.suppress(InputError):  # It stays, to be reported.
            pages.append((read(file)[number], file, number))
    default_size = next(filter(None, (page.size for page, _, _ in pages)), (1, 1))
    covered = np.empty((0, 4))
    for rank, (page, file, number) in enumerate(
        sorted(pages, key=lambda each: _value(each[0]), reverse=True)
    ):
        boxes = _line_boxes(page, default_size)
        if rank and (not len(boxes) or _overlap(boxes, covered) or _overlap(covered, boxes)):
            yield file, number
        else:
            covered = np.concatenate([covered, boxes])


def _value(page: Page) -> tuple[int, ...]:
    """Most typed lines first. A result that has no more than its source adds nothing, unless corrected."""
    header = page.header
    assert header is not None
    outlined = [line for line in page.lines if line.outline is not None]
    typed = sum(line.is_typed and not line.partial for line in outlined)
    origin = header.is_corrected, not header.is_result
    return typed, bool(outlined), *origin, len(outlined), _FORMATS.index(header.format)


def _line_boxes(page: Page, default_size: tuple[float, float]) -> np.ndarray:
    """(lines, 4): left, top, right and bottom, as fractions of the page."""
    outlines = [line.outline / (page.size or default_size) for line in page.lines if line.outline is not None]
    return np.array([[*each.min(axis=0), *each.max(axis=0)] for each in outlines]).reshape(-1, 4)


def _overlap(boxes: np.ndarray, others: np.ndarray) -> bool:
    """Whether the middles of at least half of `boxes` lie in `others`."""
    sample = boxes[:: len(boxes) // _COMPARED_LINES + 1]
    middles = (sample[:, None, :2] + sample[:, None, 2:]) / 2  # (boxes, 1, 2)
    inside = ((others[:, :2] <= middles) & (middles <= others[:, 2:])).all(axis=2).any(axis=1)
    return bool(len(inside) and inside.mean() >= 0.5)
