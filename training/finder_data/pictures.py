"""Things on a page that are not text."""

import math
import random

import numpy as np
from PIL import Image, ImageDraw


def clouds(size: tuple[int, int], cell: float, roughness: float, rng: random.Random) -> np.ndarray:
    """(height, width): noise of all sizes up to `cell`, with a mean of 0 and a deviation of 1."""
    generator, total = np.random.default_rng(rng.getrandbits(64)), np.zeros((2, 2), np.float32)
    for octave in range(max(int(math.log2(cell)), 1)):
        shape = [int(side * 2**octave / cell) + 2 for side in size]
        total = np.asarray(Image.fromarray(total).resize(shape, Image.Resampling.BILINEAR))
        total = total + roughness**octave * generator.standard_normal(total.shape, np.float32)
    total = np.asarray(Image.fromarray(total).resize(size, Image.Resampling.BILINEAR))
    return (total - total.mean()) / total.std()


def picture(size: tuple[int, int], rng: random.Random) -> Image.Image:
    """The ink of a photograph, an engraving, an ornament or a drawing."""
    kind = rng.choice(["photograph", "photograph", "engraving", "ornament", "drawing"])
    if kind == "drawing":
        return _drawing(size, rng)
    tones = clouds(size, rng.uniform(20, 200), rng.uniform(0.4, 0.95), rng)
    if kind == "photograph":
        tones = 0.5 + 0.2 * tones + rng.uniform(0, 0.3) * np.sign(clouds(size, 120, 0.5, rng))
    elif kind == "engraving":
        y, x = np.indices(tones.shape, np.float32)
        angle = rng.choice([0, rng.uniform(0, math.pi)])
        phases = (y * math.cos(angle) + x * math.sin(angle)) * rng.uniform(0.5, 2) + 3 * clouds(
            size, 90, 0.4, rng
        )
        tones = np.sin(phases) + 0.6 * tones + 0.3
    else:
        side = rng.randrange(8, 40)
        tile = 2 * clouds((side, side), rng.uniform(3, 9), 0.5, rng) + 0.2
        tones = np.pad(tile, [(0, size[1]), (0, size[0])], "reflect")[: size[1], : size[0]]
    return Image.fromarray((255 * tones).clip(0, 255).astype(np.uint8))


def _drawing(size: tuple[int, int], rng: random.Random) -> Image.Image:
    image = Image.new("L", size)
    draw = ImageDraw.Draw(image)
    for _ in range(rng.randrange(5, 50)):
        (left, right), (top, bottom) = (sorted(rng.uniform(0, side) for _ in range(2)) for side in size)
        width, shape = rng.choice([1, 1, 2, 3]), rng.random()
        if shape < 0.3:
            rng.choice([draw.rectangle, draw.ellipse])((left, top, right, bottom), outline=255, width=width)
        else:
            turns = np.cumsum([rng.uniform(0, 7), *(rng.gauss(0, shape - 0.3) for _ in range(60))])
            path = complex(left, top) + np.cumsum(rng.uniform(1, 6) * np.exp(1j * turns))
            draw.line([(point.real, point.imag) for point in path], 255, width)
    return image
