"""Work on grey images before they reach a network."""

import numpy as np

from lstmnet.kernels import png, scaling
from lstmnet.kernels.emit.queue import queued

_BYTE = np.dtype(np.uint8)


def unfilter_png(filtered: np.ndarray) -> np.ndarray:
    """The pixels (height, width) of inflated rows (height, 1 + width). ValueError for an unknown filter."""
    _require_plane(filtered)
    if filtered[:, 0].max() > png.PAETH:
        raise ValueError("a row has an unknown filter")
    pixels = np.empty((len(filtered) + 1, filtered.shape[1] - 1), _BYTE)
    pixels[0] = 0
    png.unfilter(filtered, pixels)
    return pixels[1:]


def scale_to_columns(
    plane: np.ndarray,
    size: tuple[int, int],
    averages: tuple[bool, bool],
    rounding: int,
    radius: int,
    levels: np.ndarray,
) -> np.ndarray:
    """Scale `plane` (rows, columns), sharpen it within `radius`, and look each level up in `levels` (256,).

    `size` and `averages`, whether to average areas or to interpolate, are for x and y. The result has `size`.
    """
    _require_plane(plane)
    (width, height), columns = size, plane.shape[1]
    if levels.shape != (256,) or radius not in (0, 1, 2) or min(size) < 1:
        raise ValueError("scaling takes 256 levels, a radius of 0 to 2, and a size of a pixel or more")
    result = np.empty(size, _BYTE)
    with queued():
        if plane.shape != (height, width):
            source, plane = plane, np.empty((height, width), _BYTE)
            scratch = (
                np.empty((2, width), np.int32),
                np.zeros(columns + 3, np.int32),
                np.zeros(columns + 4, np.int64),
            )
            scaling.mean_of_boxes(source, int(averages[0]), int(averages[1]), rounding, *scratch, plane)
        sums, row = np.empty(width + 2, np.int32), np.empty(width, _BYTE)
        scaling.sharpen_to_columns(plane, radius, levels, sums, row, result)
    return result


def _require_plane(plane: np.ndarray) -> None:
    if plane.dtype != _BYTE or plane.ndim != 2 or not plane.size:
        raise ValueError(f"expected uint8 rows and columns, not {plane.dtype} {plane.shape}")
