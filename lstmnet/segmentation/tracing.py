"""From the network's maps to baselines: follow each ridge, and join the pieces of one line."""

from typing import NamedTuple

import numpy as np

from lstmnet.compiling import jit
from lstmnet.segmentation.baselines import Baseline, usual_angle
from lstmnet.segmentation.maps import ASCENT, BASELINE, END, HEIGHT, START, STRIDE, TURNS, decoded_height

_RIDGE = 0.3  # The least probability on a ridge.
_SURE = 0.45  # The least mean probability of a line.
_MAX_STEP = 1.7  # How far a ridge may rise from column to column, in rows of the baseline map.
_BREAK = 0.35  # How probable an end and a start must be to part two pieces.
# In line heights:
_MAX_GAP, _MAX_OFFSET = 2.5, 0.3  # Between the pieces of one line, along it and across it.
_MAX_OVERLAP = 1.0
_LEAST_LENGTH = 0.35
_SHORT = 3.0  # The slope of a shorter line is mostly noise, so it takes that of the page.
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


def trace_baselines(maps: np.ndarray, least_upright: float = 0) -> list[Baseline]:
    """The upright lines, in the pixels of the network's input."""
    pieces = [piece for ridge in _ridges(maps) for piece in _split(ridge)]
    ridges = [_Ridge(*each) for each in _joined(pieces)]
    lines = [
        _fitted(ridge)
        for ridge in ridges
        if ridge.probability.mean() >= _SURE and ridge.upright.mean() >= least_upright
    ]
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
    heights, upright = decoded_height(cells[HEIGHT]), cells[TURNS][0]
    fields = np.array([x, y, here, cells[START], cells[END], heights, cells[ASCENT], upright])
    order = labels.argsort(kind="stable")
    return np.split(fields[:, order], np.flatnonzero(np.diff(labels[order])) + 1, axis=1) if len(x) else []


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
    """Cut a ridge where one line ends and the next starts at once."""
    ridge = _Ridge(*fields)
    breaks = np.sqrt(ridge.end[:-2] * ridge.start[2:])
    if len(breaks) < 5 or breaks[2:-2].max() < _BREAK:
        return [fields]
    cut = 3 + int(breaks[2:-2].argmax())
    return _split(fields[:, :cut]) + _split(fields[:, cut + 1 :])


def _joined(pieces: list[np.ndarray]) -> list[np.ndarray]:
    """Bridge each gap where the network saw no end of a line."""
    if not pieces:
        return []
    pieces.sort(key=lambda piece: piece[0, 0])
    heads = _Ridge(*np.array([piece[:, :3].mean(axis=1) for piece in pieces]).T)
    tails = _Ridge(*np.array([piece[:, -3:].mean(axis=1) for piece in pieces]).T)
    lefts, rights = np.array([piece[0, [0, -1]] for piece in pieces]).T
    links = []
    for left, (y, height, end) in enumerate(zip(tails.y, tails.height, tails.end, strict=True)):
        gaps, offsets = (lefts - rights[left]) / height, abs(heads.y - y) / height
        is_near = (gaps > -_MAX_OVERLAP) & (gaps < _MAX_GAP) & (offsets < _MAX_OFFSET)
        is_near &= (lefts > lefts[left]) & (rights > rights[left])
        if is_near.any() and np.sqrt(end * heads.start[right := int(is_near.argmax())]) < _BREAK:
            links.append((abs(gaps[right]) + offsets[right], left, right))
    previous: dict[int, int] = {}
    for _, left, right in sorted(links):
        previous.setdefault(right, left)
    chains: dict[int, list[np.ndarray]] = {}  # By the number of their last piece.
    for number, piece in enumerate(pieces):
        chains[number] = [*chains.pop(previous.get(number, -1), []), piece]
    return [np.concatenate(chain, axis=1) for chain in chains.values()]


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
