"""Telling the image of one line from that of several, such as a page.

A profile counts, for each row, the strokes that cross it, after the rows were sheared to follow the text.
Heights are compared with each other and with the width of a stroke, so the resolution does not matter.
"""

from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

import numpy as np

from lstmnet.compiling import brief_jit
from lstmnet.imaging.ink import Ink
from lstmnet.imaging.tilt import find_slope, stroke_edges

_MAX_STROKES_HIGH = 100  # No line is as high as this many strokes are wide,
_MIN_STROKE = 3  # counting a stroke as at least this many pixels.
_GLYPH_STROKES = 7  # A row of a single glyph seldom crosses more.
_SLIVER_ROOM = 0.7  # A sliver of a neighbour has under this share of a line's rows.


class _Profile(NamedTuple):
    strokes: np.ndarray  # (rows,): how many cross each row.
    cut: np.ndarray  # (rows,): how many of those lie on the image's top or bottom edge.
    width: float
    stroke_width: int


class _Band(NamedTuple):
    """Rows that may hold a line."""

    top: int
    bottom: int
    strokes: np.ndarray  # Their part of the profile.
    is_cut: bool  # Whether the image's edge cuts it off.

    @property
    def height(self) -> int:
        return self.bottom - self.top


def holds_several_lines(ink: Ink, lines: int = 2) -> bool:
    """Whether `ink` is at least so many lines. Nearly all single lines cost a few microseconds."""
    return (
        ink.found
        and _is_doubtful(ink.row_runs, len(ink.column_ink), ink.drift)
        and _count_lines(ink) >= lines
    )


@brief_jit
def _is_doubtful(runs: np.ndarray, columns: int, drift: float) -> bool:
    """Whether the rows have a gap near their middle, or are too many, too busy or too tilted to show one."""
    rows = len(runs)
    gap = rows // 4
    for row in range(gap, rows - gap):
        gap = row if runs[row] < runs[gap] else gap
    above = below = runs[gap]  # The most runs in a row on either side.
    total = 0.0
    for row in range(rows):
        count = runs[row]
        above = count if (row < gap) & (count > above) else above
        below = count if (row > gap) & (count > below) else below
        total += count
    crossings, tilt = total / columns, abs(drift) / rows  # One line: about 2, and 0.
    # The ascenders of one line leave some rows sparse.
    is_even = total > 0.6 * rows * (above if above > below else below)
    return (
        ((above if above < below else below) > 2 * runs[gap] + 1)
        | (tilt > 0.42)
        | (crossings + 4 * tilt > (3.3 if is_even else 4.5))
        | (rows > _MAX_STROKES_HIGH * _MIN_STROKE)
    )


def _count_lines(ink: Ink) -> int:
    """A lower bound. Lines may bend, or stand in columns, so upright slices of the image are tried too."""
    ys, xs, stroke = stroke_edges(ink.mask())
    height, width = len(ink.row_runs), len(ink.column_ink)
    is_narrow = height > 3 * width
    is_level = abs(ink.drift) < 0.1 * height and height < 30 * stroke  # A page's drift says little.
    rows = np.rint(ys - (0 if is_narrow or is_level else find_slope(ys, xs)) * xs).astype(np.int64)
    rows -= rows.min()
    is_at_edge = (ys == -ink.box[0]) | (ys == len(ink.grey) - 1 - ink.box[0])

    def slices(parts: int) -> list[_Profile]:
        """Those that hold their share of the text."""
        length = rows.max() + 1
        cells = xs * parts // width * length + rows
        strokes, cut = (
            np.bincount(each, minlength=parts * length).reshape(parts, -1)
            for each in (cells, cells[is_at_edge])
        )
        profiles = (_Profile(*each, width / parts, stroke) for each in zip(strokes, cut, strict=True))
        return [each for each in profiles if 4 * parts * each.strokes.sum() >= len(ys)]

    [whole] = slices(1)
    count = max(_lines_between_blank_rows(whole), _dense_lines(whole))
    for parts in (2, 4, 8):
        if width < 25 * parts or (parts == 8 and height < 30 * stroke):  # Eighths are for pages in columns.
            break
        profiles = slices(parts)
        counts = list(map(_dense_lines, profiles))
        # A second band in one slice may be a flourish or dirt, unless the slice is a full quarter.
        count = max(count, sorted(counts, reverse=True)[min(max(1, 2 * len(counts) // 5), len(counts) - 1)])
        for profile, lines in zip(profiles, counts, strict=True):
            if lines > 3 or (parts == 4 and 4 * profile.strokes.sum() > len(ys)):
                count = max(count, lines)
    first, last = np.searchsorted(whole.strokes.cumsum(), (0.05 * len(ys), 0.95 * len(ys)))
    is_too_high = not is_narrow and last - first > _MAX_STROKES_HIGH * max(stroke, _MIN_STROKE)
    return max(count, 2 if is_too_high else 1)


def _lines_between_blank_rows(profile: _Profile) -> int:
    """This finds lines however short they are, if they do not touch."""
    strokes, _, width, stroke_width = profile
    bands = [
        each for each in _bands(_runs(strokes > 0), profile) if each.height >= max(2.5 * stroke_width, 7)
    ]
    glyphs = [band.height for band in bands if 0.7 * width <= band.height <= 1.8 * width]
    if len(glyphs) >= 3 and 2 * sum(glyphs) > len(strokes):  # A column of upright characters.
        return len(glyphs)
    if not any(band.strokes.mean() >= 3 for band in bands):  # The letters of one line that lies on its side.
        return 1
    bands = [band for band in bands if band.strokes.mean() >= 2]  # Fewer are dots and stray strokes.
    return _count(_without_slivers(_of_full_height(bands, 0.45), strokes), width, wide_gap=0.6, density=1.1)


def _dense_lines(profile: _Profile) -> int:
    """This finds lines that touch, by the bodies of their small letters."""
    strokes, _, width, stroke_width = profile
    smooth = np.convolve(strokes, np.ones(min(stroke_width // 2 | 1, len(strokes))), "same")
    spans: list[list[int]] = []
    for top, bottom in _runs(smooth > 0.3 * smooth.max()):
        if spans:
            start, end = spans[-1]
            is_shallow = smooth[end:top].min() > 0.35 * min(smooth[start:end].max(), smooth[top:bottom].max())
            if is_shallow or top - end < 0.2 * min(end - start, bottom - top):
                top = spans.pop()[0]
        spans.append([top, bottom])
    if len(spans) < 2:
        return 1
    bands = [
        band
        for band in _bands(spans, profile)
        if max(2 * stroke_width, 5) <= band.height <= width / 5 and band.strokes.max() > _GLYPH_STROKES
    ]
    if not bands:
        return 1
    return _count(_without_slivers(_of_full_height(bands, 0.55), strokes), width, wide_gap=1, density=0.9)


def _of_full_height(bands: list[_Band], share: float) -> list[_Band]:
    """Without accents and glosses, which are under a `share` of the usual height.

    A band that the image's edge cuts off needs nearly all of that height. `_without_slivers` finds those
    that an outline has cut off, within the image.
    """
    usual = sorted(band.height for band in bands)[len(bands) * 3 // 4]
    return [band for band in bands if band.height >= (0.85 if band.is_cut else share) * usual]


def _without_slivers(bands: list[_Band], strokes: np.ndarray) -> list[_Band]:
    """Without an outer band that lacks the room of a line, because an outline has cut through it."""
    if len(bands) < 2:
        return bands
    inked = np.flatnonzero(strokes)
    gaps = [(upper.bottom + lower.top) / 2 for upper, lower in pairwise(bands)]
    rooms = np.diff([0, *np.searchsorted(inked, gaps), len(inked)])  # Each band's rows with ink.
    is_cramped = rooms < _SLIVER_ROOM * np.sort(rooms)[len(rooms) * 3 // 4]
    # A whole line thins out into ascenders or descenders, where a sliver ends abruptly.
    reach = max(2, round(rooms.max() / 7))
    first = is_cramped[0] and strokes[inked[0] :][:reach].max() > 0.35 * bands[0].strokes.max()
    last = is_cramped[-1] and strokes[: inked[-1] + 1][-reach:].max() > 0.35 * bands[-1].strokes.max()
    return bands[int(first) : len(bands) - int(last)]


def _count(bands: list[_Band], width: float, wide_gap: float, density: float) -> int:
    """Bands may also be the stacked parts of glyphs, as in Hangul.

    Lines are long with `density` strokes over a column, or form a tall stack, or are `wide_gap` apart.
    """
    if len(bands) < 2:
        return 1
    height = median_low(band.height for band in bands)
    gap = median_low(lower.top - upper.bottom for upper, lower in pairwise(bands))
    span, fullest = bands[-1].bottom - bands[0].top, max(bands, key=lambda band: band.strokes.sum()).strokes
    is_long = width > 2.2 * span or fullest.max() > 2 * _GLYPH_STROKES
    is_text = is_long and fullest.sum() >= density * width
    is_tall = len(bands) > 2 and span > 1.3 * width
    return len(bands) if is_text or is_tall or gap >= wide_gap * height else 1


def _runs(chosen: np.ndarray) -> list[list[int]]:
    """The start and end of each run of true values."""
    padded = np.concatenate([[False], chosen, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist()


def _bands(spans: list[list[int]], profile: _Profile) -> list[_Band]:
    return [_Band(top, end, profile.strokes[top:end], profile.cut[top:end].sum() > 1) for top, end in spans]
