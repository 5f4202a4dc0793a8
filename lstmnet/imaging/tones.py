"""Bringing any range of tones to 8 bits, without making ink of the paper's grain."""

import math

import numpy as np

from lstmnet.errors import InputError

_USUAL_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**16 - 1)
_NARROW_RANGE = 64  # Of 256 levels. Tones that would get fewer are stretched.
_SAMPLED_PIXELS = 2_000_000
_MAX_GRAIN = 4  # A standard deviation, in levels. Stretched any further, grain would pass for ink.


def to_uint8(values: np.ndarray) -> np.ndarray:
    """Files do not say which value is white, so take the smallest usual one that holds the data."""
    low, high = min(float(values.min()), 0.0), float(values.max())
    if not np.isfinite(high - low) or high - low > 1e30:
        raise InputError("has pixels that are infinite or not a number", "save it with 8 bits a channel")
    darkest, median, lightest = _quantiles(_sample(values))
    # Resampling leaves a few floats a little beyond white.
    peak = max(high / 1.25, median / 1.02) if values.dtype.kind == "f" else high
    white = next((level for level in _USUAL_WHITES if peak <= level), high)
    gain = 255 / (white - low)
    span = gain * (min(lightest, white) - darkest)
    if darkest < lightest and span < 2 * _NARROW_RANGE:
        tones, is_narrow = _Tones(values), span < _NARROW_RANGE
        if tones.show_ink():
            if is_narrow:
                return tones.stretched()
        elif tones.step * 256 > 1:  # These were 8 bits once. Leave it to `find_ink` to judge them as such.
            if span * tones.step > 1.5 or (is_narrow and span * tones.step < 1):
                return _centred(tones.scaled(), 1 / tones.step)
        elif is_narrow:  # Likewise, with the grain of a usual scan.
            return _centred(tones.scaled(), _MAX_GRAIN / max(1.5 * _spread(tones.grey), _MAX_GRAIN / 255))
    return _rounded(np.subtract(values, low, dtype=np.float32), gain)


def stretch_faint_ink(pixels: np.ndarray) -> np.ndarray | None:
    """uint8 `pixels` with more contrast, or None if nothing in them stands out from the grain."""
    darkest, _, lightest = _quantiles(_sample(pixels))
    return tones.stretched() if darkest < lightest and (tones := _Tones(pixels)).show_ink() else None


class _Tones:
    """Numbers of any range that are not all alike, (rows, columns) or (rows, columns, channels)."""

    def __init__(self, values: np.ndarray) -> None:
        self._values, sample = values, _sample(values)
        self._low, _, self._high = _quantiles(sample)
        grey = (sample.astype(float).clip(self._low, self._high) - self._low) / (self._high - self._low)
        self.grey = grey if grey.ndim == 2 else grey[..., :3].mean(axis=2)  # From 0 to 1.
        self.step = _rounding_step(sample) / (self._high - self._low)

    def show_ink(self) -> bool:
        smooth = _blurred(self.grey)
        if smooth.var() <= 0.2 * self.grey.var() + 1e-12:  # Blurring wipes out specks, but not strokes.
            return False
        # JPEG turns faint grain into flat blocks, a few levels apart.
        is_clear = self.step < 0.22 and max(_separation(self.grey), _separation(smooth)) > 0.8
        return is_clear or _has_rows_of_strokes(smooth, self.step)

    def scaled(self) -> np.ndarray:
        return (np.subtract(self._values, self._low, dtype=float) / (self._high - self._low)).astype(
            np.float32
        )

    def stretched(self) -> np.ndarray:
        """uint8, with all the contrast that the grain allows."""
        # Most neighbours differ only by the grain. Their lower quartile is 0.45 of its standard deviation.
        differences = abs(np.diff(self.grey, axis=int(self.grey.shape[1] > 1)))
        tones, grain = self.scaled(), float(np.quantile(differences, 0.25)) / 0.45
        if grain > 0.08:
            tones, grain = _blurred(tones), 0.375 * grain
        return _centred(tones, min(255, _MAX_GRAIN / max(grain, 1e-9)))


def _separation(grey: np.ndarray) -> float:
    """The share of the variance between a dark and a light class: 0.64 for grain, 0.75 for shading."""
    is_dark = grey < _threshold(grey)
    share, contrast = is_dark.mean(), grey[~is_dark].mean() - grey[is_dark].mean()
    return float(share * (1 - share) * contrast**2 / grey.var())


def _has_rows_of_strokes(smooth: np.ndarray, step: float) -> bool:
    """Whether strokes crowd some rows and leave others free. Grain is everywhere; a stain is one blot."""
    paper = np.median(smooth)
    depth = (smooth - paper) * np.sign(np.mean((smooth - smooth.mean()) ** 3))  # Ink is the longer tail.
    is_ink = depth > max(3.5 * _spread(smooth), 1.2 * step, abs(_threshold(smooth) - paper))
    upright = is_ink[:-2] & is_ink[1:-1] & is_ink[2:]
    if len(upright) < 6 or not (columns := np.flatnonzero(upright.any(axis=0))).size:
        return False
    strokes = np.count_nonzero(upright[:, 1:] > upright[:, :-1], axis=1)
    order = strokes.argsort()
    busy, quiet = order[-6:], order[: len(order) // 6]
    is_dense = is_ink[1:-1][busy, columns[0] : columns[-1] + 1].mean() > 0.12
    return bool(is_dense and strokes[busy].mean() >= max(6, 8 * strokes[quiet].mean()))


def _threshold(grey: np.ndarray) -> float:
    """Otsu's."""
    from lstmnet.imaging.ink_kernels import otsu  # It imports numba, which finding lines does not need.

    counts, edges = np.histogram(grey, 256)
    return float(edges[otsu(np.append(0, counts.cumsum()).tolist(), 256)[0]])


def _spread(grey: np.ndarray) -> float:
    """The standard deviation of the paper, by the median deviation, which the ink hardly changes."""
    return 1.48 * float(np.median(abs(grey - np.median(grey))))


def _blurred(tones: np.ndarray) -> np.ndarray:
    """By weights of 1, 2, 1 along both axes, which leave 0.375 of the grain."""
    padded = np.pad(tones, [(1, 1), (1, 1), (0, 0)][: tones.ndim], "edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def _centred(tones: np.ndarray, levels: float) -> np.ndarray:
    """Tones from 0 to 1 as so many levels around mid-grey."""
    return _rounded(tones + np.float32(127.5 / levels - 0.5), levels)


def _rounded(tones: np.ndarray, gain: float) -> np.ndarray:
    tones *= gain
    return np.rint(tones.clip(0, 255, out=tones), out=tones).astype(np.uint8)


def _sample(values: np.ndarray) -> np.ndarray:
    step = math.isqrt(values.size // _SAMPLED_PIXELS) + 1
    return values[::step, ::step]


def _quantiles(sample: np.ndarray) -> tuple[float, float, float]:
    """The darkest, the median and the lightest value, but for a sensor's few dead pixels."""
    spared = min(3 + sample.size // 10_000, sample.size // 100)
    # Bytes sort slowly.
    ordered = np.sort(sample.astype(np.promote_types(sample.dtype, np.int32)), axis=None)
    return float(ordered[spared]), float(ordered[sample.size // 2]), float(ordered[-1 - spared])


def _rounding_step(sample: np.ndarray) -> float:
    """The difference between neighbouring tones. With only two, as in a mask, it is taken from the larger."""
    levels = np.unique(sample).astype(float)
    if len(levels) > 2:
        return float(np.diff(levels).min())
    is_whole = sample.dtype.kind != "f" and levels.tolist() != [0, 1]
    return max(float(abs(levels).max()) / 255, float(is_whole))
