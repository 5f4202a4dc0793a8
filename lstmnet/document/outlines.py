"""Outlines: widening that of a line to its words, and telling which region a line lies in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lstmnet.document.model import Region, TextLine, rectangle
from lstmnet.imaging.hull import convex_chain

# Word boxes are upright, so on a slanted polygon they stick out a little. This is in the line's heights.
_POLYGON_TOLERANCE = 0.25


def around_words(outline: np.ndarray | None, words: Sequence[np.ndarray]) -> np.ndarray | None:
    """`outline`, grown to hold those of `words` that lie in its row. Without one, the box of the words."""
    if not words:
        return outline
    points = np.concatenate(words)
    if outline is None:
        return rectangle(*points.min(axis=0), *points.max(axis=0))
    low, high = outline.min(axis=0), outline.max(axis=0)
    if ((low <= points) & (points <= high)).all():
        return outline
    across = int(high[0] - low[0] >= high[1] - low[1])  # 1 for a level line, 0 for a vertical one.
    is_box = bool(((outline == low) | (outline == high)).all())
    tolerance = 0 if is_box else _POLYGON_TOLERANCE * (high - low)[across]

    def is_missed(word: np.ndarray) -> bool:
        start, end = word.min(axis=0), word.max(axis=0)
        shared = (np.minimum(end, high) - np.maximum(start, low))[across]
        is_in_row = (start < end).all() and 2 * shared >= np.minimum(end - start, high - low)[across]
        return bool(is_in_row and max(*(low - start), *(end - high)) > tolerance)

    if not (missed := list(filter(is_missed, words))):
        return outline
    points = np.concatenate([outline, *missed])
    return rectangle(*points.min(axis=0), *points.max(axis=0)) if is_box else _convex_hull(points)


def sorted_into(drawn: Sequence[Region], found: Sequence[Region]) -> list[Region]:
    """The empty `drawn` regions, filled with the `found` lines that lie in them. The other lines follow."""
    inside: list[list[TextLine]] = [[] for _ in drawn]
    outlines = {
        n: each.outline for n, each in enumerate(drawn) if each.content == "Text" and each.outline is not None
    }
    rest = []
    for region in found:
        outside: list[TextLine] = []
        for line in region.lines:
            assert line.outline is not None
            middle = line.outline.mean(axis=0)
            next(
                (inside[n] for n, outline in outlines.items() if _contains(outline, middle)), outside
            ).append(line)
        rest += [replace(region, lines=outside)] if outside else []
    return [replace(region, lines=lines) for region, lines in zip(drawn, inside, strict=True)] + rest


def _contains(outline: np.ndarray, point: np.ndarray) -> bool:
    """A ray from a point inside crosses an odd number of edges."""
    (x0, y0), (x1, y1) = (outline - point).T, (np.roll(outline, 1, axis=0) - point).T
    return bool(np.count_nonzero(((y0 > 0) != (y1 > 0)) & ((x0 * y1 - x1 * y0 > 0) == (y1 > y0))) % 2)


def _convex_hull(points: np.ndarray) -> np.ndarray:
    ordered = sorted(points.tolist())
    return np.array(convex_chain(ordered)[:-1] + convex_chain(reversed(ordered))[:-1])
