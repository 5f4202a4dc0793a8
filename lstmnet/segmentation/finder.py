"""What `load_finder` returns."""

from os import PathLike

import numpy as np

from lstmnet.document import Region
from lstmnet.formats.files import read_finder
from lstmnet.formats.names import SHIPPED
from lstmnet.models import SegmentationModel

SHIPPED_FINDER = SHIPPED / "lines.safetensors"
WANTED_LONG_SIDE = 1600  # In pixels. A larger page may be decoded at a reduced size, down to this.


def load_finder(path: str | PathLike[str] | None = None) -> "LineFinder":
    """Load a line finder; by default the one that comes with lstmnet."""
    return LineFinder(read_finder(path or SHIPPED_FINDER))


class LineFinder:
    """Finds the text lines of pages. Any number of threads may use one finder."""

    def __init__(self, parts: SegmentationModel) -> None:
        self.parts = parts

    def find(self, pixels: np.ndarray, right_to_left: bool = False) -> list[Region]:
        """The regions of a grey page, (height, width) in uint8, in reading order and in its coordinates.

        Each line has an outline, and a baseline that runs from left to right once the letters are upright.
        `right_to_left` puts the columns in that order.
        """
        raise NotImplementedError
