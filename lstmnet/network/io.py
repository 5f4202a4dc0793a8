"""The values that flow between layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from lstmnet.kernels.emit.memory import FLOAT32
from lstmnet.kernels.rows import convert
from lstmnet.kernels.workspace import Workspace


class Shape(NamedTuple):
    """The size of a line at some layer. A height or width of None is left open."""

    height: int | None
    width: int | None
    depth: int

    def __str__(self) -> str:
        return " x ".join("?" if size is None else str(size) for size in self)


@dataclass(frozen=True)
class StrideMap:
    """Which rows belong to which line. Lines are packed, with no padding: row = start + x * height + y."""

    heights: tuple[int, ...]
    widths: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.heights)

    @cached_property
    def starts(self) -> list[int]:
        """The first row of each line, and then the number of rows."""
        return [
            0,
            *accumulate(height * width for height, width in zip(self.heights, self.widths, strict=True)),
        ]

    @property
    def rows(self) -> int:
        return self.starts[-1]

    @cached_property
    def table(self) -> np.ndarray:
        """(lines, 3): first row, height, width."""
        return np.array(list(zip(self.starts, self.heights, self.widths, strict=False)), np.int64).reshape(
            -1, 3
        )

    def divided(self, window: tuple[int, int]) -> "StrideMap":
        """One position for each whole (y, x) window."""
        return StrideMap(
            tuple([height // window[0] for height in self.heights]),
            tuple([width // window[1] for width in self.widths]),
        )

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """A (width, height, ...) view of each line's rows."""
        return [
            rows[start : start + height * width].reshape(width, height, *rows.shape[1:])
            for start, height, width in zip(self.starts, self.heights, self.widths, strict=False)
        ]


class NetworkIO(NamedTuple):
    """A batch of lines: `data` is (rows, depth), in float32, int8 (127 is 1.0) or bfloat16 (as uint16).

    `needs_delta` says that something below it learns, so a backward pass must reach it.
    """

    data: np.ndarray
    strides: StrideMap
    needs_delta: bool = False

    @classmethod
    def from_lines(cls, lines: Sequence[np.ndarray], needs_delta: bool = False) -> "NetworkIO":
        """Pack lines of real numbers, each (width, height, depth)."""
        data = np.concatenate([line.reshape(-1, line.shape[2]) for line in lines], dtype=FLOAT32)
        return cls(np.ascontiguousarray(data), _strides_of(lines), needs_delta)

    @classmethod
    def from_pixels(cls, lines: Sequence[np.ndarray], levels: Sequence[tuple[float, float]]) -> "NetworkIO":
        """Pack uint8 lines, each (width, height, depth), taking its (black, white) levels to -1 and 1."""
        strides = _strides_of(lines)
        data = np.empty((strides.rows, lines[0].shape[2]), FLOAT32)
        for line, out, (black, white) in zip(lines, strides.split(data), levels, strict=True):
            scale = 2 / (white - black)
            convert(np.ascontiguousarray(line), out, scale, -1 - black * scale)
        return cls(data, strides)

    @property
    def depth(self) -> int:
        return self.data.shape[1]

    def data_as(self, number: np.dtype, workspace: Workspace | None = None) -> np.ndarray:
        """The data in another number type. int8 clips to [-1, 1]."""
        if self.data.dtype == number:
            return self.data
        out = (workspace or np).empty(self.data.shape, number)
        convert(self.data, out)
        return out

    def lines(self) -> list[np.ndarray]:
        """Each line in float32, (width, height, depth)."""
        return self.strides.split(self.data_as(FLOAT32))


def _strides_of(lines: Sequence[np.ndarray]) -> StrideMap:
    return StrideMap(tuple([line.shape[1] for line in lines]), tuple([line.shape[0] for line in lines]))
