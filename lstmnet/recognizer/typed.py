"""Passing the typed lines of a page through recognition without reading them."""

from collections.abc import Callable, Sequence
from typing import Any

from lstmnet.decoding import Reading
from lstmnet.errors import InputError
from lstmnet.lines.line import Line
from lstmnet.lines.page_image import image_problem
from lstmnet.lines.page_lines import OnPage, PageLine
from lstmnet.lines.scans import Scan
from lstmnet.recognizer.pipeline import NotALine


class Typed(Reading):
    """In place of a reading: the text that a person gave the line."""

    __slots__ = ()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"typed": True}


def read_untyped(
    read: Callable[[Sequence[Line]], list[Reading]], overwrite_text: bool, lines: Sequence[Line]
) -> list[Reading]:
    """`read(lines)`, but pages without lines are not read, and typed lines only with `overwrite_text`."""
    kept = [_kept(line, overwrite_text) if isinstance(line, OnPage) else None for line in lines]
    readings = iter(read([line for line, each in zip(lines, kept, strict=True) if each is None]))
    return [each or next(readings) for each in kept]


def _kept(line: OnPage, overwrite_text: bool) -> Reading | None:
    if isinstance(line, Scan):
        return NotALine(line.source)
    text = ""
    if isinstance(line, PageLine):
        if overwrite_text or not line.text_line.is_typed:
            return None
        text = line.text_line.text
        if not line.problem:
            line.page_image.skip(line.text_line.index)
    try:
        if problem := image_problem(line.page_image.page):
            raise InputError(problem)
        line.page_image.size()  # No page can be written without it.
    except InputError as error:
        return Reading(line.source, error=str(error.at(line.source)))
    return Typed(line.source, text, 1.0)
