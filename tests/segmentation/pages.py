"""Pages in Pillow's own font, which no shipped model has seen."""

import functools
import random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lstmnet.document import Page, Region, TextLine, page_xml, rectangle
from lstmnet.segmentation.baselines import Baseline, axes

SIZE, PITCH = 20, 27
WORDS = """the of and a to in that library letters paper was found by young keeper, who kept quiet about
every page. Before Monday they bought eight old maps for their query; nobody thought highly of them"""


class Drawn(NamedTuple):
    image: Image.Image
    lines: list[Baseline]  # In reading order.

    def turned(self, degrees, scale=1):
        """Anticlockwise."""
        image = self.image.resize(
            [round(scale * side) for side in self.image.size], Image.Resampling.BILINEAR
        )
        image = image.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
        turn = scale * axes(np.radians(degrees))
        matrix = np.c_[turn, (image.size - turn @ self.image.size) / 2]
        return Drawn(image, [line.moved(matrix) for line in self.lines])

    def save(self, xml):
        self.image.save(image := xml.with_suffix(".png"), compress_level=1)
        lines = [TextLine(None, line.band(), line.points, index=n) for n, line in enumerate(self.lines)]
        region = Region(outline=rectangle(0, 0, *self.image.size), lines=lines)
        xml.write_bytes(page_xml.write(Page(str(image), self.image.size, [region]), xml.parent))
        return xml


@functools.cache
def drawn_page(columns=1, rows=10, width=420, seed=0):
    rng, font = random.Random(seed), ImageFont.load_default(SIZE)
    image = Image.new("L", (columns * (width + 40) + 60, rows * PITCH + 100), 255)
    draw, lines = ImageDraw.Draw(image), []
    for column, row in np.ndindex(columns, rows):
        x, y, text = 50 + column * (width + 40), 70 + row * PITCH, ""
        while font.getlength(longer := f"{text} {rng.choice(WORDS.split())}".strip()) < width:
            text = longer
        draw.text((x, y), text, 0, font, "ls")
        lines.append(level_line(x, x + font.getlength(text), y, SIZE * 1.2))
    return Drawn(image, lines)


def level_line(left, right, y, height=20):
    return Baseline(np.array([[left, y], [right, y]], float), 0.75 * height, 0.25 * height)


def column_of(left, right, top, count):
    return [level_line(left, right, top + 24 * row) for row in range(count)]
