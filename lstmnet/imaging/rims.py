"""What surrounds a line and is no part of it: rims, frames, table rules and the corners of a turned image."""

import numpy as np
from PIL import Image, ImageDraw

from lstmnet.imaging.hull import convex_chain
from lstmnet.imaging.ink import MIN_HEIGHT, Ink, find_ink
from lstmnet.imaging.ink_kernels import MIN_CONTRAST, Box

_MIN_ASPECT = 1.4  # A squarer frame may be a glyph, such as O or 国.
_MAX_FRINGE = 12  # Pixels of a frame that are peeled off in one go.


def may_have_rim(ink: Ink) -> bool:
    """Whether the ink has no gap along the line, or spans the image's height, or darkens two corners."""
    columns, rows = ink.column_ink, len(ink.grey)
    return bool(
        int(np.count_nonzero(columns)) >= 0.98 * len(columns)
        or (len(ink.row_runs) == rows and columns.item(columns.argmax()) >= 0.95 * rows)
        or max(ink.grey.item(0), ink.grey.item(-1)) < ink.threshold
    )


def without_rim(ink: Ink) -> Ink | None:
    """What lies within the outermost rim, measured anew. None if there is no rim."""
    if min(ink.grey.shape) < MIN_HEIGHT:
        return None
    is_dark = ink.grey < ink.threshold
    return _within_dark_rim(ink, is_dark) or _within_dark_shape(ink, is_dark) or _within_rules(ink)


def _within_dark_rim(ink: Ink, is_dark: np.ndarray) -> Ink | None:
    """The paper is a convex sheet, with something darker beyond one or more of its edges."""
    if not is_dark[[0, 0, -1, -1], [0, -1, 0, -1]].any():
        return None
    sheet = _convex_hull(~is_dark)
    if not sheet.any() or np.count_nonzero(~sheet) < min(sheet.shape):
        return None
    is_closed = _border_share(sheet) < 0.03
    # Where the rim is open, ink at the sheet's edge shows that the rim is part of tightly cropped text.
    if _edge_share(sheet, ~is_dark) < (0.8 if is_closed else 0.97 if _border_share(sheet) < 0.5 else 0.995):
        return None
    if _aspect(sheet) >= _MIN_ASPECT:
        return _content(ink, sheet)
    content = _content(ink, sheet) if is_closed else None
    return content if content and _is_free(content) else None


def _within_dark_shape(ink: Ink, is_dark: np.ndarray) -> Ink | None:
    """The ink has a closed, convex outline: it is a frame, or the dark paper of a negative."""
    top, bottom, left, right = ink.box
    skyline = is_dark[top:bottom, left : right : 1 + (right - left) // 64].argmax(axis=0)
    if np.count_nonzero(np.diff(skyline, 2) < -2) > len(skyline) / 8:  # That of letters is jagged.
        return None
    in_box = np.zeros_like(is_dark)
    in_box[top:bottom, left:right] = is_dark[top:bottom, left:right]
    shape = _convex_hull(in_box)
    if _edge_share(shape, is_dark) < 0.93:
        return None
    if _aspect(shape) >= _MIN_ASPECT:
        return _content(ink, shape)
    if not _is_rectangle(shape):
        return None
    return _content(ink, shape) if is_dark[shape].mean() > 0.78 else _if_narrow(_content(ink, shape))


def _within_rules(ink: Ink) -> Ink | None:
    """Level and upright rules with next to no text beyond them. They may cross, or be open on any side."""
    mask = ink.mask()
    rows, columns = mask.shape
    level, upright = np.count_nonzero(mask, axis=1) >= 0.97 * columns, ink.column_ink >= 0.95 * rows
    if not (level.any() or upright.any()):
        return None
    text = mask & ~_grown(level, 0)[:, None] & ~_grown(upright, 0)
    if np.count_nonzero(text.any(axis=1)) < MIN_HEIGHT // 2:
        return None
    (top, bottom), (left, right) = _between(level, text.sum(axis=1)), _between(upright, text.sum(axis=0))
    # Between the outer rules, what looked like a rule is a stem.
    text[:, left + 1 : right - 1] = (mask & ~_grown(level, 0)[:, None])[:, left + 1 : right - 1]
    first, last = np.flatnonzero(text[:, left:right].any(axis=1))[[0, -1]]
    y, end_y, x, end_x = ink.box
    is_clear_above, is_clear_below = first > top + 1, last < bottom - 2
    # An upright rule ends at the image's edge or at another rule, and reaches past the letters. In a tight
    # crop, a stem can do so by a little.
    is_held = (y == 0 or top > 0) and (end_y == len(ink.grey) or bottom < rows)
    is_tight = (left == 0 and x <= 1) or (right == columns and end_x >= ink.grey.shape[1] - 1)
    reaches_past = min(first - top, bottom - 1 - last) >= max(0.12 * rows if is_tight else 0.04 * rows, 1)
    is_closed = top > 0 and bottom < rows
    if not (is_closed or (is_held and reaches_past and (top == 0 or is_clear_above))):
        left, right = 0, columns
    if (left, right) == (0, columns):  # Alone, a level rule may underline the text or join its letters.
        top = top if y == 0 and level[0] and is_clear_above else 0
        bottom = bottom if end_y == len(ink.grey) and level[-1] and is_clear_below else rows
    if (top, bottom, left, right) == (0, rows, 0, columns):
        return None
    inside = np.zeros(ink.grey.shape, bool)
    inside[_beyond_box(top, bottom, y, rows), _beyond_box(left, right, x, columns)] = True
    return _content(ink, inside) if columns >= _MIN_ASPECT * rows else _if_narrow(_content(ink, inside))


def _beyond_box(start: int, end: int, offset: int, length: int) -> slice:
    """A span of the ink's box as one of the image. An end without a rule goes on to the image's edge."""
    return slice(offset + start if start else 0, offset + end if end < length else None)


def _if_narrow(content: Ink | None) -> Ink | None:
    """A letter or digit alone in its cell is higher than wide, and free. The inside of a glyph is not."""
    is_narrow = content and _is_free(content) and len(content.column_ink) < 0.85 * len(content.row_runs)
    return content if is_narrow else None


def _is_free(ink: Ink) -> bool:
    (top, bottom, left, right), (rows, columns) = ink.box, ink.grey.shape
    return ink.found and top > 0 and left > 0 and bottom < rows and right < columns


def _between(is_rule: np.ndarray, text: np.ndarray) -> tuple[int, int]:
    """The span between the rules that have at most a twentieth of the `text` outside them."""
    before = text.cumsum() / text.sum()
    leading, trailing = np.flatnonzero(is_rule & (before <= 0.05)), np.flatnonzero(is_rule & (before >= 0.95))
    return int(leading.max(initial=-1)) + 1, int(trailing.min(initial=len(text)))


def _content(ink: Ink, inside: np.ndarray) -> Ink | None:
    """The image cropped to `inside`, with paper around that. None if `inside` is only a blot or a counter."""
    paper = np.median(ink.grey[inside])
    deviation = abs(ink.grey.astype(np.int16) - int(paper))
    is_dirty = deviation > max(1.5 * MIN_CONTRAST, 4 * np.median(deviation[inside]))
    top, bottom, left, right = _bounds(inside)
    if not inside[top:bottom, left:right].all():  # A slanted edge is in steps.
        inside = _eroded(inside)
    for _ in range(_MAX_FRINGE):  # A rim's edge may be blurred.
        core = _eroded(inside)
        inner_ring = core & ~_eroded(core)
        if not inner_ring.any():
            return None
        if is_dirty[inside & ~core].mean() <= min(is_dirty[inner_ring].mean() + 0.005, 0.2):
            break
        inside = core
    top, bottom, left, right = _bounds(inside)
    pixels, inside = ink.pixels[top:bottom, left:right].copy(), inside[top:bottom, left:right]
    if pixels.shape == ink.pixels.shape and inside.all():
        return None
    pixels[~inside] = np.median(pixels[inside], axis=0)
    content = ink.derived(find_ink(pixels), left)
    has_text = content.found and not content.is_mark and len(content.row_runs) >= 0.75 * MIN_HEIGHT
    is_cell = (
        paper >= ink.threshold
        and _aspect(inside) >= _MIN_ASPECT
        and 2 * len(inside) >= max(len(ink.grey), 3 * MIN_HEIGHT)
    )
    return content if has_text or is_cell else None


def _convex_hull(mask: np.ndarray) -> np.ndarray:
    """The smallest convex area that holds all of `mask`."""
    ys = np.flatnonzero(mask.any(axis=1))
    lefts, rights = mask.argmax(axis=1)[ys], mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)[ys]
    left, right = (np.column_stack([xs, ys]).tolist() for xs in (lefts, rights))
    hull = Image.new("1", mask.shape[::-1])
    if len(ys):
        ImageDraw.Draw(hull).polygon(convex_chain(reversed(left))[::-1] + convex_chain(right)[::-1], 1)
    return np.asarray(hull) | mask


def _is_rectangle(area: np.ndarray) -> bool:
    """At any angle. For their second moments, a rectangle has 12 units of area and an ellipse 12.57."""
    covariance = np.cov(np.nonzero(area), bias=True) + np.eye(2) / 12
    return bool(np.count_nonzero(area) < 12.15 * np.sqrt(np.linalg.det(covariance)))


def _edge_share(area: np.ndarray, mask: np.ndarray) -> float:
    """How much of the edge of `area` touches `mask`: of its ends or its sides, whichever has less."""
    sides = area & _grown(~area, 0, True)
    ends = area & _grown(~area, 1, True) & ~sides
    return min(_grown(mask, 0)[sides].mean(), _grown(mask, 1)[ends].mean()) if ends.any() else 0.0


def _grown(mask: np.ndarray, axis: int, beyond: bool = False) -> np.ndarray:
    """`mask` and its neighbours along `axis`. What lies outside it counts as `beyond`."""
    grown = mask.copy()
    source, target = mask.swapaxes(0, axis), grown.swapaxes(0, axis)
    target[1:] |= source[:-1]
    target[:-1] |= source[1:]
    target[[0, -1]] |= beyond
    return grown


def _eroded(mask: np.ndarray) -> np.ndarray:
    return ~_grown(_grown(~mask, 0, True), 1, True)


def _border_share(mask: np.ndarray) -> float:
    return float(np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean())


def _bounds(mask: np.ndarray) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return int(rows[0]), int(rows[-1]) + 1, int(columns[0]), int(columns[-1]) + 1


def _aspect(mask: np.ndarray) -> float:
    top, bottom, left, right = _bounds(mask)
    return (right - left) / (bottom - top)
