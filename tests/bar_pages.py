"""Pages in the script of `tests.bars`, and a finder for them that needs no training."""

import numpy as np

from lstmnet.document import Region, TextLine, rectangle
from tests.bars import HEIGHT, MARGIN, SCRIPT, bar_image

PAGE_SIZE = (640, 700)
LEADING = HEIGHT + 2 * MARGIN


def bar_page(text, size=PAGE_SIZE, script=SCRIPT):
    """Row i of `text` has its image at x = 20 and y = i * LEADING. An empty row leaves a gap."""
    pixels = np.full(size[::-1], 255, np.uint8)
    for number, row in enumerate(text.split("\n")):
        line = bar_image(row, script)
        pixels[number * LEADING :, 20:][: len(line), : line.shape[1]] = line
    return pixels


class BarFinder:
    """Lines that follow each other form a region."""

    def __init__(self):
        self.calls = []

    def find(self, pixels, right_to_left=False):
        self.calls.append((pixels.shape, right_to_left))
        regions = [[]]
        for top in range(MARGIN, len(pixels) - HEIGHT, LEADING):
            if len(inked := np.flatnonzero(pixels[top + 1] < 128)):
                left, right, bottom = inked[0] - 4, inked[-1] + 4, top + HEIGHT
                baseline = np.array([[left, bottom], [right, bottom]], float)
                regions[-1].append(TextLine(None, rectangle(left, top - 4, right, bottom + 4), baseline))
            else:
                regions.append([])
        return [Region(lines=lines) for lines in regions if lines]
