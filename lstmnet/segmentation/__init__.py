"""Finding the lines of a page, and their regions and order. See docs/finder.md."""

from lstmnet.segmentation.finder import WANTED_LONG_SIDE, LineFinder, load_finder

__all__ = ["WANTED_LONG_SIDE", "LineFinder", "load_finder"]
