"""Tesseract's way of scaling a line and of finding its contrast, so that models suit both programs."""

import functools

import numpy as np

from lstmnet import ops
from lstmnet.compiling import brief_jit

AVERAGE_BELOW = 0.7  # A smaller factor averages areas; a larger one interpolates.


def scale_to_columns(
    plane: np.ndarray, height: int, width: int = 0, black: int = 0, white: int = 255
) -> np.ndarray:
    """Scale a C-contiguous uint8 plane (rows, columns) to `height`, and to `width` or in proportion.

    The result is (width, height), with the levels from `black` to `white` stretched to 0..255.
    """
    rows, columns = plane.shape
    is_unchanged = rows == height and width in (0, columns)
    factor = float(np.float32(height / rows))  # In float32, as Leptonica's, to pick the same method.
    average_x = average_y = factor < AVERAGE_BELOW
    rounding = 0 if factor in (2, 4) and not width else 128
    if width:
        factor = max(factor, width / columns)
        average_x, average_y = width < AVERAGE_BELOW * columns, height < AVERAGE_BELOW * rows
    elif factor in (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16) and columns * factor >= 1:
        while len(plane) > height:
            plane = _downsample_by_2(plane)
        width = plane.shape[1]
    else:
        width = max(1, int(float(np.float32(factor * columns)) + 0.5))
    # The ranges and amounts are those of Leptonica's pixScale.
    radius = 0 if is_unchanged or not 0.2 < factor < 1.4 else 1 if factor < AVERAGE_BELOW else 2
    levels = _stretched_levels(black, white)
    return ops.scale_to_columns(plane, (width, height), (average_x, average_y), rounding, radius, levels)


def _downsample_by_2(plane: np.ndarray) -> np.ndarray:
    pairs = np.add(plane[:-1:2], plane[1::2], dtype=np.uint16)
    return ((pairs[:, :-1:2] + pairs[:, 1::2]) >> 2).astype(np.uint8)


@functools.lru_cache(4096)
def _stretched_levels(black: int, white: int) -> np.ndarray:
    return (255 * (np.arange(256) - black) / (white - black) + 0.5).clip(0, 255).astype(np.uint8)


def tesseract_levels(pixels: np.ndarray) -> tuple[float, float]:
    """The levels that Tesseract takes for black and white in uint8 `pixels` (width, height, 1).

    They are the lower quartile of the middle row's local minima and the upper one of its maxima.
    """
    histogram = np.zeros((2, 256), np.int64)
    black = _quantile_of_extremes(pixels, -1, 0.25, histogram[0]) or 1.0
    white = _quantile_of_extremes(pixels, 1, 0.75, histogram[1]) or 256.0
    return black, white if white > black else black + 2


@brief_jit
def _quantile_of_extremes(pixels: np.ndarray, sign: int, fraction: float, histogram: np.ndarray) -> float:
    """Of the middle row's local maxima, or with `sign` -1 its minima. 0 if it has none."""
    y, total = pixels.shape[1] // 2, 0
    for x in range(pixels.shape[0] - 2):
        pixel = np.int64(pixels[x + 1, y, 0])
        over_left, over_right = sign * (pixel - pixels[x, y, 0]), sign * (pixel - pixels[x + 2, y, 0])
        is_extreme = (over_left >= 0) & (over_right >= 0) & (over_left + over_right > 0)
        histogram[pixel] += is_extreme
        total += is_extreme
    target, reached = fraction * total if fraction * total > 1 else 1.0, 0
    for level in range(256):
        reached += histogram[level]
        if reached >= target:
            return level + 1 - (reached - target) / histogram[level]
    return 0.0
