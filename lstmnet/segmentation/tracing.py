"""From the network's maps to baselines: follow each ridge, and join the pieces of one line."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lstmnet.compiling import jit
from lstmnet.segmentation.baselines import Baseline, usual_angle
from lstmnet.segmentation.maps import ASCENT, BASELINE, END, HEIGHT, START, STRIDE, TURNS, decoded_height

_RIDGE = 0.3  # The least probability on a ridge.
# Two logistic regressions, fitted on training and validation pages. The log-odds that a gap parts two lines:
_APART = np.array(
    [
        -6.7,
        3.7,  # An end before it, plus a start after it.
        4.6,  # Ends above and below.
        2.5,  # Starts above and below.
        1.4,  # Its width, in line heights.
        9.5,  # The step up or down, likewise.
        5.1,  # The change of height, as a logarithm.
    ]
)
# And that a ridge is a line:
_REAL = np.array(
    [
        -5.5,
        0.5,  # Its mean probability.
        3.1,  # A start plus an end.
        3.4,  # Upright text on it.
        0.2,  # Its length in line heights, as a logarithm.
        -5.3,  # It is short, and the image's edge cuts it.
    ]
)
_SURE = 0.75  # So probable a ridge is a line even without a start or an end, as in a close crop.
_AROUND = 22  # In cells: about five lines.
_MAX_STEP = 1.7  # How far a ridge may rise from column to column, in rows of the baseline map.
_BREAK = 0.15  # The least sign of an end and a start at which a ridge is cut.
# In line heights:
_MAX_GAP, _MAX_OFFSET = 3.0, 0.45  # Between the pieces of one line, along it and across it.
_MAX_OVERLAP = 1.0
_LEAST_LENGTH = 0.35
_SHORT = 3.0  # The slope of a shorter line is mostly noise, so it takes that of the page.
_LONG = 8.0  # A strip of the facing page shows no longer lines.
_KNOT_SPACING = 2.5
_STRAIGHT = 0.06  # A baseline that strays less from a straight line becomes one.


class _Ridge(NamedTuple):
    """Each field has one value for each column of the maps that the ridge crosses."""

    x: np.ndarray
    y: np.ndarray
    probability: np.ndarray
    start: np.ndarray
    end: np.ndarray
    height: np.ndarray
    ascent: np.ndarray
    upright: np.ndarray
    starts_around: np.ndarray  # How many lines above and below start here too, as at the edge of a column.
    ends_around: np.ndarray


def trace_baselines(maps: np.ndarray, least_upright: float = 0) -> list[Baseline]:
    """The upright lines, in the pixels of the network's input."""
    pieces = sorted(
        (piece for ridge in _ridges(maps) for piece in _split(ridge)), key=lambda piece: piece[0, 0]
    )
    if not pieces:
        return []
    ridges = _real([_Ridge(*fields) for fields in _joined(pieces)], len(maps) * STRIDE)
    lines = [_fitted(ridge) for ridge in ridges if ridge.upright.mean() >= least_upright]
    lines = [line for line in lines if line.length >= _LEAST_LENGTH * line.height]
    if not lines:
        return []
    long_lines = [line for line in lines if line.length >= _SHORT * line.height]
    slope = np.tan(usual_angle(long_lines)) if long_lines else 0.0
    return [line if line.length >= _SHORT * line.height else _with_slope(line, slope) for line in lines]


def _ridges(maps: np.ndarray) -> list[np.ndarray]:
    """Arrays of (fields of a _Ridge, columns)."""
    probabilities = np.pad(maps[..., BASELINE].reshape(len(maps), -1), [(0, 0), (2, 2)])
    smooth = (probabilities[:, :-2] + 2 * probabilities[:, 1:-1] + probabilities[:, 2:]) / 4
    above, here, below = smooth[:, :-2], smooth[:, 1:-1], smooth[:, 2:]
    peaks = columns, rows = np.nonzero((here >= _RIDGE) & (here > above) & (here >= below))
    above, here, below = above[peaks], here[peaks], below[peaks]
    levels = rows + 0.5 + (below - above) / (2 * (2 * here - above - below))  # The top of a parabola.
    labels = np.empty(len(rows), np.int64)
    _link(np.ascontiguousarray(columns), levels, labels)
    cells = maps[columns, rows // 2].T
    x, y = (columns + 0.5) * STRIDE, levels * STRIDE / 2
    around = (_lines_around(maps[..., channel], columns, rows // 2) for channel in (START, END))
    heights, upright = decoded_height(cells[HEIGHT]), cells[TURNS][0]
    fields = np.array([x, y, here, cells[START], cells[END], heights, cells[ASCENT], upright, *around])
    order = labels.argsort(kind="stable")
    return np.split(fields[:, order], np.flatnonzero(np.diff(labels[order])) + 1, axis=1) if len(x) else []


def _lines_around(ends: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The mean of a map above and below some cells. The lesser side counts most: a title has only one."""
    sums = np.pad(ends, [(0, 0), (_AROUND + 2, _AROUND + 2)]).cumsum(axis=1)
    above = sums[columns, rows + _AROUND] - sums[columns, rows]
    below = sums[columns, rows + 2 * _AROUND + 3] - sums[columns, rows + _AROUND + 3]
    return (above + below + 2 * np.minimum(above, below)) / (2 * _AROUND)


@jit
def _link(columns: np.ndarray, levels: np.ndarray, labels: np.ndarray) -> None:
    """Label each peak like the one that it continues. Peaks come column by column, from the top."""
    before = 0
    for peak in range(len(columns)):
        column, level = columns[peak] - 1, levels[peak]
        while columns[before] < column or (columns[before] == column and levels[before] < level - _MAX_STEP):
            before += 1
        labels[peak] = peak
        if columns[before] == column and levels[before] <= level + _MAX_STEP:
            labels[peak] = labels[before]
            before += 1


def _split(fields: np.ndarray) -> list[np.ndarray]:
    """Cut a ridge wherever one line may end and the next start. `_joined` mends the wrong cuts."""
    ridge = _Ridge(*fields)
    breaks = np.sqrt(ridge.end[:-2] * ridge.start[2:])
    # At the edge of a column, a slight dip in the ridge is enough.
    breaks += np.sqrt(ridge.ends_around[:-2] * ridge.starts_around[2:]) * (1.2 - ridge.probability[1:-1])
    if len(breaks) < 5 or breaks[2:-2].max() < _BREAK:
        return [fields]
    cut = 3 + int(breaks[2:-2].argmax())
    return _split(fields[:, :cut]) + _split(fields[:, cut + 1 :])


def _gaps(pieces: list[np.ndarray]) -> tuple[list[tuple[int, int]], np.ndarray]:
    """Each piece with the next one to its right, by their numbers; and the evidence of `_APART` for each."""
    heads = _Ridge(*np.array([piece[:, :3].mean(axis=1) for piece in pieces]).T)
    tails = _Ridge(*np.array([piece[:, -3:].mean(axis=1) for piece in pieces]).T)
    heads = heads._replace(start=np.array([_Ridge(*piece).start[:3].max() for piece in pieces]))
    tails = tails._replace(end=np.array([_Ridge(*piece).end[-3:].max() for piece in pieces]))
    lefts, rights = np.array([piece[0, [0, -1]] for piece in pieces]).T
    pairs, evidence = [], []
    for left, tail in enumerate(map(_Ridge._make, zip(*tails, strict=True))):
        gaps, offsets = (lefts - rights[left]) / tail.height, abs(heads.y - tail.y) / tail.height
        is_near = (gaps > -_MAX_OVERLAP) & (gaps < _MAX_GAP) & (offsets < _MAX_OFFSET)
        is_near &= (lefts > lefts[left]) & (rights > rights[left])
        if is_near[right := int(is_near.argmax())]:
            pairs.append((left, right))
            ends, around = tail.end + heads.start[right], (tail.ends_around, heads.starts_around[right])
            resizing = abs(math.log(heads.height[right] / tail.height))
            evidence.append((1, ends, *around, max(gaps[right], 0), offsets[right], resizing))
    return pairs, np.array(evidence).reshape(-1, len(_APART))


def _joined(pieces: list[np.ndarray]) -> list[np.ndarray]:
    """`pieces` are sorted by their left ends."""
    pairs, evidence = _gaps(pieces)
    previous: dict[int, int] = {}
    for odds, (left, right) in sorted(zip((evidence @ _APART).tolist(), pairs, strict=True)):
        if odds < 0:
            previous.setdefault(right, left)
    chains: dict[int, list[np.ndarray]] = {}  # By the number of their last piece.
    for number, piece in enumerate(pieces):
        chains[number] = [*chains.pop(previous.get(number, -1), []), piece]
    return [np.concatenate(chain, axis=1) for chain in chains.values()]


def _real(ridges: list[_Ridge], width: int) -> Iterator[_Ridge]:
    """Those that are lines."""
    lengths = np.array([len(ridge.x) * STRIDE / ridge.height.mean() for ridge in ridges])
    is_cut = np.array([min(ridge.x[0], width - ridge.x[-1]) < 2 * STRIDE for ridge in ridges])
    # If the edge touches a long line, the image is cropped close to its text, and shows no facing page.
    is_cut &= (lengths < _SHORT) & ~(is_cut & (lengths > _LONG)).any()
    for ridge, length, cut in zip(ridges, lengths, is_cut, strict=True):
        probability, upright = ridge.probability.mean(), ridge.upright.mean()
        evidence = 1, probability, ridge.start.max() + ridge.end.max(), upright, math.log(length), cut
        if _REAL @ evidence > 0 or (min(probability, upright) > _SURE and not cut):
            yield ridge


def _fitted(ridge: _Ridge) -> Baseline:
    """A few straight segments, by least squares."""
    x, y, weights = ridge.x, ridge.y, ridge.probability
    height, share = (np.array([ridge.height, ridge.ascent]) @ weights / weights.sum()).tolist()
    left, right = x[0] - STRIDE / 2, x[-1] + STRIDE / 2
    knots = np.linspace(left, right, max(2, round((right - left) / (_KNOT_SPACING * height))))
    basis = (1 - abs(x[:, None] - knots) / (knots[1] - knots[0])).clip(min=0)  # (columns, knots)
    steps = np.diff(np.eye(len(knots)), axis=0)  # Penalized a little, for knots that lie in a gap.
    weighted = basis.T * weights
    levels = np.linalg.solve(weighted @ basis + 0.02 * steps.T @ steps, weighted @ y)
    centred = knots - knots.mean()
    straight = levels.mean() + centred * (centred @ levels) / (centred @ centred)
    if abs(levels - straight).max() < _STRAIGHT * height:
        knots, levels = knots[[0, -1]], straight[[0, -1]]
    return Baseline(np.stack([knots, levels], axis=1), height * share, height * (1 - share))


def _with_slope(line: Baseline, slope: float) -> Baseline:
    ends = line.points[[0, -1], 0]
    levels = line.points[:, 1].mean() + slope * (ends - ends.mean())
    return line._replace(points=np.stack([ends, levels], axis=1))
