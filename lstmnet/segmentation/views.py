"""A page as the network sees it: scaled and turned."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from lstmnet.network import Network, NetworkIO, StrideMap, Workspace
from lstmnet.segmentation.baselines import Baseline, weighted_median
from lstmnet.segmentation.maps import HEIGHT, STRIDE, TILE, TURNS, as_ink, decoded_height, grey_levels
from lstmnet.segmentation.pruning import without_doubles, without_facing_page
from lstmnet.segmentation.tracing import trace_baselines

_TEXT = 0.5  # The least probability of a cell that counts as text.


class View(NamedTuple):
    scale: float
    degrees: float  # The anticlockwise turn.
    maps: np.ndarray
    to_page: np.ndarray  # (2, 3): from the view's coordinates to the page's.
    turns: np.ndarray  # (4,): the cells of text that lie turned clockwise by 0 to 3 quarters.
    line_height: float | None  # The usual one, in the view's pixels. None if there is no text.

    def baselines(self, least_upright: float = 0) -> list[Baseline]:
        """In the page's coordinates: the lines that are upright here, with at least this probability."""
        lines = without_facing_page(
            without_doubles(trace_baselines(self.maps, least_upright)), len(self.maps) * STRIDE
        )
        return [line.moved(self.to_page) for line in lines]


def view_of(page: Image.Image, scale: float, degrees: float, network: Network, workspace: Workspace) -> View:
    size = max(round(page.width * scale), 1), max(round(page.height * scale), 1)
    image = page.resize(size, Image.Resampling.BILINEAR, reducing_gap=1.5)
    levels = grey_levels(image)
    image = image.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=int(levels[0]))
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn = np.array([[cos, -sin], [sin, cos]]) * np.divide(page.size, size)[:, None]
    to_page = np.c_[turn, (page.size - turn @ image.size) / 2]  # The middles of both coincide.

    ink = np.pad(as_ink(image, levels), [(0, -side % TILE) for side in image.size])
    (width, height), x = ink.shape, ink.reshape(-1, 1)
    [cells] = network.predict(NetworkIO(x, StrideMap((height,), (width,))), workspace)
    maps = cells.reshape(width // STRIDE, height // STRIDE, -1)[: -(-image.width // STRIDE)].copy()

    text = cells[cells[:, TURNS] @ np.ones(4, np.float32) > _TEXT]
    heights = decoded_height(text[:, HEIGHT])
    # Over its height, so that a line counts by its length, and a title does not outweigh the text.
    line_height = weighted_median(heights, 1 / heights) if len(text) else None
    return View(scale, degrees, maps, to_page, text[:, TURNS].sum(axis=0), line_height)
