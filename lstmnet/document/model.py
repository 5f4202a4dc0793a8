"""The page model that all formats share.

Outlines and baselines are (points, 2) arrays of x and y, with y pointing down. An `id` is the one that the
source file gave, if any; writers make up the missing ones.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

CREATOR = "lstmnet"  # The program's name in the files that it writes.
PAGE_SUFFIXES = (".xml", ".hocr", ".html", ".htm", ".xhtml")  # Those of files that may hold pages.
# What a region can hold. PAGE has an element for each, such as TextRegion.
CONTENTS = (
    *("Text", "Image", "LineDrawing", "Graphic", "Table", "Chart", "Map", "Separator"),
    *("Maths", "Chem", "Music", "Advert", "Noise", "Unknown", "Custom"),
)


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    text: str
    outline: np.ndarray
    confidence: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class TextLine:
    """`text` is in logical order. Recognition adds `confidence` and `words`; readers leave them out."""

    id: str | None
    outline: np.ndarray | None
    baseline: np.ndarray | None = None
    text: str = ""
    confidence: float | None = None
    words: Sequence[Word] = ()
    index: int = 0  # Its place among the lines of its file. Unlike `id`, this is always unique.
    problem: str | None = None  # Why there is no outline, as "cause; fix".
    unchecked: bool = False  # The text is a machine's reading, which nobody has checked.
    partial: bool = False  # Only some of the words have been typed.
    orientation: float = 0.0  # The clockwise turn, in degrees, that puts the letters upright.
    direction: str | None = None  # Of reading, after that turn: "ltr", "rtl", "ttb" or "btt".

    @property
    def is_typed(self) -> bool:
        """Whether a person wrote or checked the text."""
        return bool(self.text) and not self.unchecked


@dataclass(frozen=True, slots=True, eq=False)
class Region:
    """A block of the layout. Regions do not nest: a table and each of its cells are separate regions."""

    id: str | None = None
    kind: str | None = None  # Its role, in any vocabulary: "heading", "marginalia", "MainZone".
    outline: np.ndarray | None = None
    lines: Sequence[TextLine] = ()  # In reading order.
    content: str = "Text"  # One of CONTENTS. Only a region of text has lines.


@dataclass(frozen=True, slots=True)
class Header:
    """What a file states about its page before the regions begin."""

    format: str  # "page", "alto" or "hocr"
    image_name: str = ""
    size: tuple[float, float] | None = None  # Width and height, in the file's unit.
    units_per_inch: float | None = None  # None if the unit is the pixel.
    frame: int | None = None  # Which page of the image file, from 0, if that should hold several.
    is_result: bool = False  # Whether this program wrote the file.
    is_corrected: bool = False  # Whether a person has confirmed or edited single lines in this program.


@dataclass(frozen=True, slots=True)
class Origin:
    """What a written file says about where its text came from."""

    version: str = ""
    model: str = ""

    @property
    def program(self) -> str:
        return f"{CREATOR} {self.version}".strip()


@dataclass(frozen=True, slots=True, eq=False)
class Page:
    """One page image and its layout.

    A page fresh from a file is in that file's unit, as only the image can tell how many pixels that is.
    `lines.page_image.PageImage.to_pixels` converts it. Writers and the recognizer work in pixels.
    """

    image: str | None  # The path, or None if the image was not found.
    size: tuple[float, float] | None  # Width and height, or None if the file states none.
    regions: Sequence[Region] = ()  # In reading order.
    frame: int | None = None  # Which page, from 0, of an image file that holds several.
    source: str = ""  # The name that users know the page by, such as scan.xml or book.xml#2.
    file: str = ""  # The path of the file that the page was read from.
    header: Header | None = None  # What that file states about the page.
    scale: tuple[float, float] = (1.0, 1.0)  # Coordinates here for each unit of that file, in x and y.
    error: str | None = None  # Why a page that was to be recognized could not be read.

    @property
    def text(self) -> str:
        """A row for each line that has text, and an empty one between regions."""
        rows = ("\n".join(line.text for line in region.lines if line.text) for region in self.regions)
        return "\n\n".join(filter(None, rows))

    @property
    def lines(self) -> Iterator[TextLine]:
        """In reading order."""
        return (line for region in self.regions for line in region.lines)

    def map_lines(self, change: Callable[[TextLine], TextLine]) -> "Page":
        """A copy of the page with `change(line)` in place of each line."""
        regions = [replace(region, lines=list(map(change, region.lines))) for region in self.regions]
        return replace(self, regions=regions)

    def map_points(self, move: Callable[[np.ndarray], np.ndarray]) -> "Page":
        """A copy of the page with `move(points)` in place of each outline and baseline."""

        def moved(points: np.ndarray | None) -> np.ndarray | None:
            return None if points is None else move(points)

        def move_line(line: TextLine) -> TextLine:
            words = [replace(word, outline=move(word.outline)) for word in line.words]
            return replace(line, outline=moved(line.outline), baseline=moved(line.baseline), words=words)

        regions = [replace(region, outline=moved(region.outline)) for region in self.regions]
        return replace(self, regions=regions).map_lines(move_line)


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """(4, 2): the corners, clockwise from the top left."""
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)


def bounds(points: np.ndarray) -> tuple[int, int, int, int]:
    """The bounding box, rounded: left, top, right and bottom."""
    left, top, right, bottom = np.rint([*points.min(axis=0), *points.max(axis=0)]).astype(int).tolist()
    return left, top, right, bottom
