"""A line as the finder knows it: a baseline, with a height above and below."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lstmnet.document import TextLine
from lstmnet.lines.direction import reading_path

_USUAL_ASCENT = 0.75  # The share of a line's height that lies above its baseline.


class Baseline(NamedTuple):
    points: np.ndarray  # (points, 2): x and y, from left to right once the letters are upright.
    ascent: float
    descent: float

    @property
    def height(self) -> float:
        return self.ascent + self.descent

    @property
    def length(self) -> float:
        return math.dist(self.points[0], self.points[-1])

    @property
    def angle(self) -> float:
        """Clockwise from level, in radians."""
        x, y = (self.points[-1] - self.points[0]).tolist()
        return math.atan2(y, x)

    def moved(self, matrix: np.ndarray) -> "Baseline":
        """`matrix` is (2, 3): it turns, scales and shifts."""
        scale = math.hypot(matrix[0, 0], matrix[1, 0])
        points = self.points @ matrix[:, :2].T + matrix[:, 2]
        return Baseline(points, self.ascent * scale, self.descent * scale)

    def band(self) -> np.ndarray:
        """(points, 2): an outline at an even distance from the baseline."""
        down = axes(self.angle)[1]
        return np.concatenate([self.points - self.ascent * down, (self.points + self.descent * down)[::-1]])


def axes(angle: float) -> np.ndarray:
    """(2, 2): unit vectors along a line at this angle, and down across it."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, sin], [-sin, cos]])


def weighted_median(values: np.ndarray | Sequence[float], weights: np.ndarray | Sequence[float]) -> float:
    order = np.argsort(values)
    sums = np.cumsum(np.asarray(weights)[order], dtype=np.float64)
    return float(values[order[np.searchsorted(sums, sums[-1] / 2)]])


def usual_height(lines: Sequence[Baseline]) -> float:
    return weighted_median([line.height for line in lines], [line.length for line in lines])


def usual_angle(lines: Sequence[Baseline]) -> float:
    angles, lengths = np.array([(line.angle, line.length) for line in lines]).T
    mean = math.atan2(lengths @ np.sin(angles), lengths @ np.cos(angles))
    return mean + weighted_median((angles - mean + math.pi) % math.tau - math.pi, lengths)


def baseline_of(line: TextLine) -> Baseline | None:
    """That of a line in a file. If the file has only an outline, the baseline is guessed."""
    if line.outline is None:
        return None
    path = reading_path(line.outline, line.baseline, line.orientation, line.direction)
    frame = axes(Baseline(path, 0, 0).angle)
    along, down = frame @ line.outline.T
    if line.baseline is None or not np.shares_memory(path, line.baseline):
        level = down.min() + _USUAL_ASCENT * np.ptp(down)
        path = np.array([[along.min(), level], [along.max(), level]]) @ frame
    # The areas of the outline on either side of the baseline, by the trapezoid rule.
    depths = down - np.interp(along, *frame @ path.T)
    weights = (np.roll(along, -1) - np.roll(along, 1)) / 2 / max(np.ptp(along), 1)
    found = Baseline(path, *(abs(float(weights @ side)) for side in (depths.clip(max=0), depths.clip(min=0))))
    return found if min(found.height, found.length) >= 1 else None
