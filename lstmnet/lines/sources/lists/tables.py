"""Lists with a delimiter between their cells, as scripts and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from lstmnet.errors import InputError
from lstmnet.lines.sources.lists.rows import (
    FILE_NAME,
    LINE_SUFFIXES,
    Row,
    Rows,
    is_comment,
    name_column,
    text_column,
)

QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_EASYOCR_HEADER = ["filename", "words"]
_MAX_TITLE_ROWS = 100


class _Record(NamedTuple):
    number: int  # Of its line in the file.
    cells: list[str]  # Without empty ones at the end.
    width: int  # With them.


def table_rows(content: str, delimiter: str, has_suffixes: bool = True) -> Rows:
    """The rows below any title and header. The column of names is known by its suffixes or its heading."""
    has_bare_commas = delimiter == "," and _has_bare_commas(content)
    records = (
        _split_at_first_comma(content, unquote=True) if has_bare_commas else _records(content, delimiter)
    )
    header, first = _header_and_first_rows(records) if has_suffixes else _header_above_stems(records)
    if not first:
        return Rows([])
    names = name_column(header, first[-1].cells) or 0
    texts, text_problem = text_column(header, names), None
    used = sorted(
        {column for row in (header, first[-1].cells) for column, cell in enumerate(row) if cell} - {names}
    )
    if texts is None and len(used) > 1:
        text_problem = (
            f"line {first[-1].number} has {len(used)} cells beside the image's name; add a header that calls "
            "the column of transcriptions 'text', and put texts with commas in quotes"
        )
    if texts is None:
        texts = used[0] if used else int(names == 0)
    columns = max(len(header), names + 1, texts + 1)

    rows, padded = [], []
    for number, cells, width in chain(first, records):
        if cells == header:  # The header again, where lists were concatenated.
            continue
        if len(cells) < columns:
            cells += [""] * (columns - len(cells))
        row = Row(number, cells[names], cells[texts])
        if names == 0 and "#" in row.name and is_comment(row.name):
            continue
        if len(cells) > columns:
            fix = "put a text that holds the delimiter in quotes"
            row.text, row.problem = None, f"has {len(cells)} cells, not {columns}; {fix}"
        elif width == columns + 1 and texts == columns - 1 and row.text:
            padded.append(row)
        rows.append(row)
    # A spreadsheet pads all rows alike. Where only some end in the delimiter, it may be part of their text.
    if delimiter in ",;" and len(padded) < sum(bool(row.text) for row in rows):
        for row in padded:
            row.text, row.problem = (
                None,
                f"ends in '{delimiter}'; put the text in quotes if that is part of it",
            )
    if not used and not any(row.text or row.problem for row in rows):
        rows = [Row(row.number, row.name) for row in rows]
    return Rows(rows, text_problem)


def _header_and_first_rows(records: Iterator[_Record]) -> tuple[list[str], list[_Record]]:
    """Takes `records` as far as the first one that names a file."""
    above = []
    for first in records:
        if (names := name_column((), first.cells)) is not None:
            break
        above.append(first)
    else:
        return [], []
    # A row with a mistyped suffix is neither title nor header, and gets reported.
    mistyped = [record for record in above if FILE_NAME.search("".join(record.cells[names : names + 1]))]
    headers = [record.cells for record in above if len(record.cells) > 1 and record not in mistyped[-1:]]
    return headers[-1] if headers else [], [*mistyped, first]


def _header_above_stems(records: Iterator[_Record]) -> tuple[list[str], list[_Record]]:
    """Where names have no suffix, only its headings tell a header from a row."""
    above = []
    for record in islice(records, _MAX_TITLE_ROWS):
        if name_column(record.cells, ()) is not None:
            return record.cells, list(islice(records, 1))
        above.append(record)
    return [], above


def _has_bare_commas(content: str) -> bool:
    """Whether all that follows a row's first comma is its text. Only a header of two cells can say so."""
    records = _split_at_first_comma(content)
    header, first = _header_and_first_rows(records)
    if len(header) != 2 or re.search('[,"]', "".join(header)) or name_column((), first[-1].cells) != 0:
        return False
    is_easyocr = [heading.lower() for heading in header] == _EASYOCR_HEADER
    if '"' in first[-1].cells[0] or (first[-1].cells[-1].startswith('"') and not is_easyocr):
        return False
    texts = [cells[1] for _, cells, _ in chain(first, records) if len(cells) > 1 and cells != header]
    bare = [text for text in texts if not (text[0] == '"' and QUOTED.fullmatch(text))]
    if is_easyocr:
        # EasyOCR knows no quoting, but people write its lists with CSV libraries too.
        quotes_every_text = not bare and len(texts) > 1
        is_csv = quotes_every_text or _saved_by_spreadsheet(content, ",")
        return not is_csv or any("," in text for text in bare)
    commas = [text.rstrip(",").count(",") for text in bare]
    is_third_column = len(set(commas)) == 1 and not any(", " in text for text in bare)
    return any(commas) and not is_third_column and not any(text[0] == '"' for text in texts)


def _split_at_first_comma(content: str, unquote: bool = False) -> Iterator[_Record]:
    for number, line in enumerate(_lines(content), 1):
        name, _, text = line.partition(",")
        name, text = name.strip(), text.strip()
        if unquote and '""' in text[1:-1] and QUOTED.fullmatch(text):  # A spreadsheet wrote this.
            text = text[1:-1].replace('""', '"')
        if name or text.strip(","):
            yield _Record(number, [name, text] if text else [name], 2)


def _records(content: str, delimiter: str) -> Iterator[_Record]:
    """Each row that is not empty."""
    plain = delimiter in "\t|" and not _saved_by_spreadsheet(content, delimiter)
    reader = csv.reader(
        _lines(content),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield _Record(reader.line_num, cells, len(row))
    except csv.Error as error:
        fix = "put cells that hold quotes in quotes, and double those inside"
        raise InputError(f"line {reader.line_num} is not valid CSV ({error})", fix) from error


def _lines(content: str) -> Iterator[str]:
    """With their ends. A StringIO would take four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(content.encode()), "utf-8", newline="")


def _saved_by_spreadsheet(content: str, delimiter: str) -> bool:
    """Whether quotes in a TSV wrap cells, as spreadsheets write them, or belong to the text, as scripts do.

    A spreadsheet leaves no quote bare, and wraps either every cell or only those that need it.
    """
    if '"' not in content:
        return False
    ends = re.escape(delimiter) + r"\r\n"
    wrapped = re.compile(rf"(?<![^{ends}]){QUOTED.pattern}(?![^{ends}])")
    if '"' in wrapped.sub("", content):
        return False
    cells = [cell[1:-1] for cell in wrapped.findall(content)]
    wraps_names = any(cell.strip().lower().endswith(LINE_SUFFIXES) for cell in cells)
    return wraps_names or all(re.search(rf'[",;{ends}]|^$', cell) for cell in cells)
