"""How the lines of a batch lie in its rows."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from lstmnet.kernels import geometry

_ANY = 1 << 62


@dataclass(frozen=True)
class StrideMap:
    """Which rows belong to which line. Lines are packed, with no padding: row = start + x * height + y."""

    heights: tuple[int, ...]
    widths: tuple[int, ...]
    # What `divided` made it from. Its table is then derived by a kernel, which a recording repeats.
    _source: tuple[Any, ...] = field(default=(), repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.heights)

    @cached_property
    def starts(self) -> list[int]:
        """The first row of each line, and then the number of rows."""
        heights, widths = self.heights, self.widths
        if not heights or len(heights) != len(widths) or min(*heights, *widths) < 0:
            raise ValueError(
                "a batch needs at least one line, and a height and a width of 0 or more for each"
            )
        return [0, *accumulate(map(operator.mul, map(operator.index, heights), map(operator.index, widths)))]

    @property
    def rows(self) -> int:
        return self.starts[-1]

    @cached_property
    def table(self) -> np.ndarray:
        """As `kernels.geometry` describes it."""
        if self._source:
            out = np.empty((5, len(self) + 1), np.int64)
            geometry.shrink(self._source[0].table, *self._source[1:], out)
            return out
        sizes, lines = (self.heights, self.widths), range(len(self))
        orders = [sorted(lines, key=each.__getitem__, reverse=True) for each in sizes]
        return np.array([self.starts, *[(*row, 0) for row in (*sizes, *orders)]], np.int64)

    @cached_property
    def row_count(self) -> np.ndarray:
        """(1,): `rows`, as kernels read it."""
        return self.table[0, -1:]

    def divided(self, window: tuple[int, int], most: tuple[int, int] = (_ANY, _ANY)) -> "StrideMap":
        """One position for each whole (y, x) window, but at most so many."""
        if window == (1, 1) and most == (_ANY, _ANY):
            return self
        return StrideMap(
            tuple([min(height // window[0], most[0]) for height in self.heights]),
            tuple([min(width // window[1], most[1]) for width in self.widths]),
            (self, *window, *most),
        )

    def multiplied(self, window: tuple[int, int]) -> "StrideMap":
        """A (y, x) window for each position. No recording repeats this."""
        return StrideMap(
            tuple([height * window[0] for height in self.heights]),
            tuple([width * window[1] for width in self.widths]),
        )

    def derived_from(self, root: "StrideMap") -> "StrideMap":
        """What the calls of `divided` that led to this map would make of `root`."""
        return root.divided(*self._shrinkage)

    @cached_property
    def _shrinkage(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """All those calls as one."""
        if not self._source:
            return (1, 1), (_ANY, _ANY)
        source, y, x, most_y, most_x = self._source
        (before_y, before_x), (limit_y, limit_x) = source._shrinkage
        return (before_y * y, before_x * x), (min(limit_y // y, most_y), min(limit_x // x, most_x))

    def summarized(self, axis: str) -> "StrideMap":
        return self.divided((1, 1), (_ANY, 1) if axis == "x" else (1, _ANY))

    def row_order(self, rearrange: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """All row numbers, with `rearrange` applied to each line's (width, height) table of them."""
        return np.concatenate([rearrange(rows).ravel() for rows in self.split(np.arange(self.rows))])

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """A (width, height, ...) view of each line's rows."""
        return [
            rows[start : start + height * width].reshape(width, height, *rows.shape[1:])
            for start, height, width in zip(self.starts, self.heights, self.widths, strict=False)
        ]
