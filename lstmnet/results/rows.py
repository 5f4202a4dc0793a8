"""Results as plain text and as JSON, a row for each line."""

import json
from collections.abc import Iterable, Iterator

from lstmnet.decoding import Reading
from lstmnet.lines.line import Line
from lstmnet.lines.page_lines import PageLine, is_blank_page, strip_rotation
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.recognizer.pages import by_page


def text_rows(results: Iterable[tuple[Line, Reading]], by_region: bool = False) -> Iterator[bytes]:
    """Given lines get exactly one row each. Found ones, or all with `by_region`, are set in paragraphs."""
    is_in_paragraph = False
    for first, group in by_page(results):
        if not (isinstance(first, PageLine) and (by_region or first.page_image.is_found)):
            for line, reading in group:
                if reading.error or not is_blank_page(line):
                    is_in_paragraph = False
                    yield _row(reading.text)
            continue
        texts = {line.text_line.index: each.text for line, each in group if isinstance(line, PageLine)}
        for region in first.page_image.page.regions:
            if rows := [text for line in region.lines if (text := texts[line.index])]:
                yield b"\n" * is_in_paragraph + b"".join(map(_row, rows))
                is_in_paragraph = True


def json_rows(
    results: Iterable[tuple[Line, Reading]], preprocessing: Preprocessing | None
) -> Iterator[bytes]:
    for line, reading in results:
        if is_blank_page(line) and not reading.error:
            continue
        fields = reading.to_json()
        if isinstance(line, PageLine) and fields["characters"]:  # Positions in the line become the page's.
            strip, rotation = line.strip(preprocessing), strip_rotation(preprocessing)
            size = line.page_image.size()
            for part in (*fields["characters"], *fields["words"]):
                corners = strip.corners(part["left"], part["right"], rotation).clip(0, size)
                part["left"], part["right"] = round(corners[:, 0].min()), round(corners[:, 0].max())
        yield _row(json.dumps(fields, ensure_ascii=False))


def _row(text: str) -> bytes:
    return f"{text}\n".encode(errors="backslashreplace")  # A file's name need not be valid Unicode.
