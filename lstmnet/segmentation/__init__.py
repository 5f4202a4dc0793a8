"""Finding the lines of a page, and their regions and order. See docs/finder.md."""

from lstmnet.segmentation.finder import LineFinder, load_finder

__all__ = ["LineFinder", "load_finder"]
