"""Each word of a page as invisible text over its image.

Readers of PDF expect glyphs from left to right, as they are printed, and put right-to-left text in logical
order themselves.
"""

import math
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name

from lstmnet.document.model import Page, Region, TextLine
from lstmnet.document.ordering import heading
from lstmnet.document.pdf.font import ADVANCE, DESCENT, EM, GlyphlessFont
from lstmnet.document.pdf.old_text import TextRemover
from lstmnet.text.bidi import mostly_right_to_left, visual_order

_MIN_GAP = 0.2  # Between words, in heights of the line. Readers would join words that are closer.
_SAME_HEIGHT = 1.5  # A ratio.
# Poppler takes a slanted word apart, and reorders words whose baselines differ. So words are set level, and
# on one baseline unless that moves any by more than this share of its height.
_MAX_MOVE = 0.5
_MAX_LEVELLED = math.radians(15)
# By the page's /Rotate: from the pixels' unit square, with y down, to that of the crop box, with y up.
_UPRIGHT = {
    0: (1, 0, 0, -1, 0, 1),
    90: (0, 1, 1, 0, 0, 0),
    180: (-1, 0, 0, 1, 1, 0),
    270: (0, -1, -1, 0, 1, 1),
}


class _Span(NamedTuple):
    """A word, measured along its line and down across it."""

    start: float
    end: float
    level: float  # Of its middle.
    height: float
    glyphs: str  # From left to right.


def text_layer(page: Page, font: GlyphlessFont, box: Sequence[float], rotation: int = 0) -> bytes:
    """The operators for `add_layers`, compressed, as a whole book's are held. Empty without text.

    The pixels of `page` cover the `box` (left, bottom, right, top) of a PDF's page, turned by its `rotation`.
    """
    assert page.size is not None
    right_to_left = mostly_right_to_left(line.text for line in page.lines)
    operators = "".join(
        each for region in page.regions for each in _region_operators(region, right_to_left, font)
    )
    (width, height), (left, bottom, right, top) = page.size, box
    to_page = (
        pikepdf.Matrix(1 / width, 0, 0, 1 / height, 0, 0)
        @ pikepdf.Matrix(*_UPRIGHT[rotation])
        @ pikepdf.Matrix(right - left, 0, 0, top - bottom, left, bottom)
    )
    matrix = " ".join(f"{each:.8f}" for each in to_page.shorthand)
    return zlib.compress(f"{matrix} cm BT\n{operators}ET".encode()) if operators else b""


def add_layers(pdf: pikepdf.Pdf, layers: Mapping[int, bytes], font: GlyphlessFont, overwrite: bool) -> None:
    """Put each layer on the page of its number, from 0. With `overwrite`, it replaces that page's text."""
    if not any(layers.values()):
        return
    # Pages may share their fonts with pages of an earlier run, whose codes differ.
    name, embedded = f"/Ocr{zlib.crc32(font.to_unicode()):08x}", font.embed(pdf)
    remover = TextRemover(pdf)
    for number, page in enumerate(pdf.pages):
        if not (layer := layers.get(number)):
            continue
        if overwrite:
            remover.remove_from(page)
        _child(_child(page.obj, "/Resources"), "/Font")[name] = embedded
        content = b"q 3 Tr %s 1 Tf %s Q\n" % (name.encode(), zlib.decompress(layer))
        # It comes first, where no transformation that the page leaves open can move it.
        stream = pdf.make_stream(zlib.compress(content), Filter=Name.FlateDecode)
        page.contents_add(stream, prepend=True)


def _child(parent: pikepdf.Object, key: str) -> pikepdf.Object:
    if not isinstance(parent.get(key), Dictionary):
        parent[key] = Dictionary()
    return parent[key]


def _region_operators(region: Region, right_to_left: bool, font: GlyphlessFont) -> Iterator[str]:
    """Lines of about one height get the same, as readers start a new block of text where the size changes."""
    lines = [line for line in region.lines if line.text.strip() and line.outline is not None]
    line_axes = list(map(_axes, lines))
    spans = [sorted(_spans(*each, right_to_left)) for each in zip(lines, line_axes, strict=True)]
    heights = [max(median(span.height for span in each), 1) for each in spans]
    usual = median(heights or [1])
    for axes, each, height in zip(line_axes, spans, heights, strict=True):
        is_usual = usual / _SAME_HEIGHT <= height <= usual * _SAME_HEIGHT
        yield from _line_operators(each, _levelled(axes), usual if is_usual else height, font)


def _line_operators(
    spans: list[_Span], axes: np.ndarray, height: float, font: GlyphlessFont
) -> Iterator[str]:
    levels = np.array([span.level for span in spans])
    middle = (levels.min() + levels.max()) / 2
    if levels.max() - middle <= _MAX_MOVE * height:
        levels[:] = middle

    def shown(glyphs: str, start: float, end: float, level: float) -> str:
        along = axes[0] * max(end - start, 0.1) / (len(glyphs) * ADVANCE / EM)
        origin = (start, level + height * (0.5 + DESCENT / EM)) @ axes
        matrix = " ".join(f"{each:.2f}" for each in (*along, *(-height * axes[1]), *origin))
        return f"{matrix} Tm {font.encode(glyphs)} Tj\n"

    for span, level, following in zip(spans, levels, [*spans[1:], None], strict=True):
        if following is None:
            yield shown(span.glyphs, span.start, span.end, level)
        else:
            room = following.start - span.start
            end = min(span.end, span.start + max(room - _MIN_GAP * height, room / 2))
            yield shown(span.glyphs, span.start, end, level) + shown(" ", end, following.start, level)


def _axes(line: TextLine) -> np.ndarray:
    """(2, 2): unit vectors along the line, from the left of its image, and down across it."""
    along = np.zeros(2)
    for word in line.words:  # Its corners run clockwise from the top left of its image.
        along += word.outline[1] - word.outline[0] + word.outline[2] - word.outline[3]
    if not along.any():
        along = heading(line.direction if line.direction in ("ttb", "btt") else "ltr", line.orientation)
        if line.baseline is not None and (chord := line.baseline[-1] - line.baseline[0]).any():
            along = chord if chord @ along >= 0 else -chord
    x, y = along / np.hypot(*along)
    return np.array([[x, y], [-y, x]])


def _levelled(axes: np.ndarray) -> np.ndarray:
    """The nearest quarter turn, unless the line is steep."""
    return axes.round() if abs(axes).min() <= math.sin(_MAX_LEVELLED) else axes


def _spans(line: TextLine, axes: np.ndarray, right_to_left: bool) -> Iterator[_Span]:
    """In the `_levelled` axes. The words of a typed line have no boxes, and share its length by letters."""
    to_levelled = axes @ _levelled(axes).T
    assert line.outline is not None
    text = " ".join(word.text for word in line.words) or " ".join(line.text.split())
    places = np.argsort(visual_order(text, right_to_left))  # Of each character, from the left.
    for number, match in enumerate(re.finditer("[^ ]+", text)):
        own = places[match.start() : match.end()]
        points = (line.words[number].outline if line.words else line.outline) @ axes.T
        (start, top), (end, bottom) = points.min(axis=0), points.max(axis=0)
        if not line.words:
            start, end = start + (end - start) * np.array([own.min(), own.max() + 1]) / len(text)
        left, right = np.array([[start, (top + bottom) / 2], [end, (top + bottom) / 2]]) @ to_levelled
        yield _Span(
            left[0],
            right[0],
            (left[1] + right[1]) / 2,
            bottom - top,
            "".join(match[0][index] for index in own.argsort()),
        )
