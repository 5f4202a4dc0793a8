"""Dropping what the network finds, but is no line of this page. Lines are in a view's coordinates."""

import numpy as np

from lstmnet.segmentation.baselines import Baseline, usual_height, weighted_median

# In line heights:
_AT_EDGE = 0.5
_SAME_LINE = 0.3  # Two baselines that are nearer than this run through the same letters.
_LEAST_CUT_LINES = 2
_SLIVER = 0.4  # A facing page shows at most this share of a line.


def without_doubles(lines: list[Baseline]) -> list[Baseline]:
    """A line that runs within a longer one, as along its underlining or a descender, is a part of that."""
    boxes = np.array([(*line.points.min(axis=0), *line.points.max(axis=0), line.height) for line in lines])
    left, top, right, bottom, height = boxes.reshape(-1, 5).T
    reach = _SAME_LINE * height

    def is_double(number: int) -> bool:
        x, y = lines[number].points.mean(axis=0)
        is_around = (left < x) & (x < right) & (top - reach < y) & (y < bottom + reach)
        others = np.flatnonzero(is_around & (right - left > right[number] - left[number]))
        return any(abs(np.interp(x, *lines[other].points.T) - y) < reach[other] for other in others)

    return [line for number, line in enumerate(lines) if not is_double(number)]


def without_facing_page(lines: list[Baseline], width: int) -> list[Baseline]:
    """A scan often shows a strip of the facing page: a column of lines that the image's edge cuts off."""
    if len(lines) <= _LEAST_CUT_LINES:
        return lines
    left, right = np.array([line.points[[0, -1], 0] for line in lines]).T
    lengths, reach = right - left, _AT_EDGE * usual_height(lines)
    is_short = lengths < _SLIVER * weighted_median(lengths, lengths)
    if ((left < reach) | (right > width - reach))[~is_short].any():
        return lines  # The image is cropped close to its text, so an edge proves nothing.
    is_dropped = np.zeros(len(lines), bool)
    for near, far in ((left, right), (width - right, width - left)):
        is_cut = near < reach
        if is_cut.sum() >= _LEAST_CUT_LINES:
            is_in_strip = is_short & (far < far[is_cut].max() + reach) & (far < near[~is_short].min())
            is_dropped |= is_in_strip & ((is_cut & is_in_strip).sum() > 0.6 * is_in_strip.sum())
    return [line for line, dropped in zip(lines, is_dropped, strict=True) if not dropped]
