"""Random crops of a page: scaled, turned, and made to look like another scan."""

import functools
import math

import numpy as np
from PIL import Image

from lstmnet.segmentation.baselines import axes, usual_angle, usual_height
from lstmnet.segmentation.maps import LINE_HEIGHT, as_ink, grey_levels
from lstmnet.training.tasks.segmentation.pages import MarkedPage
from lstmnet.training.tasks.segmentation.targets import segments_of

CROP = 320, 256  # Width and height.

# The shares of crops that teach the network to tell the scale and the turn of a page that it sees first.
_FAR_SCALES, _STEEP = 0.1, 0.04
_QUARTER_TURNS = 0.84, 0.03, 0.1, 0.03
_ON_A_LINE = 0.6  # The share of crops that are placed on a line, and not just anywhere.


class CropSource:
    """A page, with what all its crops need to know."""

    def __init__(self, page: MarkedPage) -> None:
        self._image, self._levels = page.image, grey_levels(page.image)
        self._segments = segments_of(page.lines)
        self._line_ends = np.concatenate([line.points[[0, -1]] for line in page.lines])
        self._height, self._angle = usual_height(page.lines), usual_angle(page.lines)
        area = math.prod(page.image.size) * (LINE_HEIGHT / self._height) ** 2
        self.crops_to_cover = math.ceil(area / math.prod(CROP))

    def crop(self, rng: np.random.Generator, strength: float) -> tuple[np.ndarray, np.ndarray]:
        """The network's input, (width, height), and the page's segments in its coordinates.

        With a `strength` of 0, only the place, the scale and the quarter turn vary.
        """
        octaves = rng.uniform(-2, 1.9) if rng.random() < _FAR_SCALES else rng.uniform(-0.42, 0.42)
        scale = LINE_HEIGHT / self._height * 2**octaves
        skew = rng.uniform(-0.75, 0.75) if rng.random() < _STEEP else rng.normal(0, 0.03)
        angle = self._angle + min(strength, 1) * skew - rng.choice(4, p=_QUARTER_TURNS) * math.pi / 2
        stretch, slant = np.exp(rng.normal(0, 0.12 * strength)), rng.normal(0, 0.03 * strength)
        # From the crop's coordinates to the page's.
        turn = axes(angle).T @ np.array([[stretch, slant], [0, 1]]) / scale
        shift = self._middle(rng, np.array(CROP) / scale) - turn @ CROP / 2

        ink = self._sampled(turn, shift, scale, rng)
        segments = self._segments.copy()
        segments[:, :4] = ((segments[:, :4].reshape(-1, 2) - shift) @ np.linalg.inv(turn).T).reshape(-1, 4)
        segments[:, 4:6] *= scale
        return _degraded(ink, rng, strength) if strength else ink, segments

    def _middle(self, rng: np.random.Generator, extent: np.ndarray) -> np.ndarray:
        size = np.array(self._image.size)
        if rng.random() < _ON_A_LINE:
            middle = rng.choice(self._line_ends) + rng.uniform(-0.45, 0.45, 2) * extent
        else:
            middle = rng.random(2) * size
        margin = np.minimum(0.45 * extent, size / 2)  # Little is to be learned outside the page.
        return middle.clip(margin, size - margin)

    def _sampled(
        self, turn: np.ndarray, shift: np.ndarray, scale: float, rng: np.random.Generator
    ) -> np.ndarray:
        image, (paper, contrast) = self._image, self._levels
        if (factor := round(1 / scale - 0.1)) > 1:  # Or thin strokes would fall between the samples.
            image, turn, shift = image.reduce(factor), turn / factor, shift / factor
        outside = int(paper if rng.random() < 0.7 else rng.integers(256))
        matrix = np.c_[turn, shift].ravel().tolist()
        crop = image.transform(
            CROP, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR, fillcolor=outside
        )
        return as_ink(crop, (paper, contrast))


def _degraded(ink: np.ndarray, rng: np.random.Generator, strength: float) -> np.ndarray:
    def happens(chance: float) -> bool:
        return rng.random() < chance * strength

    width, height = ink.shape
    if happens(0.15):  # The other side of the leaf shows through.
        behind = np.roll(ink[::-1], rng.integers(height), axis=1)
        ink = ink + rng.uniform(0.05, 0.25) * _blurred(behind - behind.mean())
    if happens(0.08):  # Ruled or squared paper.
        spacing, darkness = rng.uniform(8, 26), rng.uniform(0.05, 0.35)
        ink[:, np.arange(rng.uniform(0, spacing), height, spacing).astype(int)] += darkness
        if rng.random() < 0.5:
            ink[np.arange(rng.uniform(0, spacing), width, spacing).astype(int)] += darkness
    if happens(0.4):
        ink = _blurred(ink)
    if happens(0.1):  # Nearly black and white.
        ink = ((ink - ink.mean() - rng.uniform(0.05, 0.15)) * rng.uniform(2, 4)).clip(0, 1)
    if happens(0.02):
        ink = 1 - ink
    light = rng.normal(0, 0.05 * strength, (2, 2)).astype(np.float32)  # At the four edges.
    across, down = (
        np.linspace(first, last, side) for (first, last), side in zip(light, ink.shape, strict=True)
    )
    ink = ink * math.exp(rng.normal(-0.05, 0.25) * strength) + (across[:, None] + down)
    if happens(0.3):
        left, top = rng.integers(ink.shape)
        ink += rng.uniform(0, 0.06) * _noise()[left : left + width, top : top + height]
    return ink.clip(-1, 1)


def _blurred(ink: np.ndarray) -> np.ndarray:
    for _ in range(2):
        ink = ink.T.copy(order="K")
        ink[1:-1] = 0.64 * ink[1:-1] + 0.18 * (ink[:-2] + ink[2:])
    return ink


@functools.cache
def _noise() -> np.ndarray:
    """Cutting from this at a random place costs far less than drawing each value."""
    return np.random.default_rng(0).standard_normal((2 * CROP[0], 2 * CROP[1]), np.float32)
