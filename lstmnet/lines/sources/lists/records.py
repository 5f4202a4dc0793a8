"""Lists in JSON: an object on each line, an array of objects, or one object that maps names to texts."""

import json
import re
from typing import Any

from lstmnet.errors import InputError
from lstmnet.lines.sources.lists.rows import LINE_SUFFIXES, Row, Rows, name_column, text_column
from lstmnet.storage import LINE_BREAK, normalized

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)  # A text such as 1.50 stays as it was written.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # JSON's escapes can spell these; UTF-8 text cannot hold them.
_SHAPE = 'write {"file_name": "0001.png", "text": "..."} on each line'

_Keys = tuple[str | None, str | None]  # Of the name and of the text.


def json_rows(content: str) -> Rows:
    records = _records(content)
    keys_by_shape: dict[tuple[str, ...], _Keys] = {}
    rows, text_problem = [], None
    for number, record in records:
        if isinstance(record, str):
            rows.append(Row(number, _as_name(record)))
            continue
        if not isinstance(record, dict):
            rows.append(Row(number, "", None, f"is not a JSON object; {_SHAPE}"))
            continue
        if (keys := keys_by_shape.get(shape := tuple(record))) is None:
            keys = _keys(record)
            if keys[0] is not None:
                keys_by_shape[shape] = keys
            if keys[0] is not None and keys[1] is None and len(record) > 2:
                text_problem = f"line {number} has no key 'text'; give that name to the transcription"
        rows.append(_row(number, record, *keys))
    if not any(row.name for row in rows):
        raise InputError("is JSON that names no image file", _SHAPE)
    if any(text_key for _, text_key in keys_by_shape.values()):
        text_problem = None  # Only the rows without one are at fault.
        for row in rows:
            if row.name and row.text is None:
                row.problem = row.problem or "has no transcription; add its 'text', or delete the row"
    return Rows(rows, text_problem)


def results_are_edited(content: str) -> bool | None:
    """Whether anyone has changed these results of `recognize --format json`. None for other JSON."""
    records = [record for _, record in _records(content)]
    results = [record for record in records if isinstance(record, dict) and "characters" in record]
    if not results:
        return None
    return len(results) < len(records) or not all(
        each.get("typed") or _is_as_recognized(each) for each in results
    )


def _records(content: str) -> list[tuple[int, Any]]:
    whole = _parse(content)
    if isinstance(whole, list):
        return list(enumerate(whole, 1))
    if isinstance(whole, dict) and any(name.lower().endswith(LINE_SUFFIXES) for name in whole):
        return list(enumerate(({"file_name": name, "text": text} for name, text in whole.items()), 1))
    if whole is not None:
        return [(1, whole)]
    lines = enumerate(LINE_BREAK.split(content), 1)
    return [(number, _parse(line)) for number, line in lines if line.strip()]


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def _keys(record: dict[str, Any]) -> _Keys:
    keys = list(record)
    if (name := name_column(keys, list(map(_as_name, record.values())))) is None:
        return None, None
    text = text_column(keys, name)
    if text is None and len(keys) == 2:
        text = 1 - name
    return keys[name], None if text is None else keys[text]


def _as_name(value: Any) -> str:
    value = value.get("path") if isinstance(value, dict) else value  # As Hugging Face exports an image.
    return value.strip() if isinstance(value, str) and not _NOT_TEXT.search(value) else ""


def _row(number: int, record: dict[str, Any], name_key: str | None, text_key: str | None) -> Row:
    name = "" if name_key is None else _as_name(record[name_key])
    if text_key is None or (text := record[text_key]) is None:
        return Row(number, name)
    if not isinstance(text, str) or _NOT_TEXT.search(text):
        return Row(number, name, None, f"its {text_key!r} is not plain text; {_SHAPE}")
    if "characters" in record and _is_as_recognized(record):
        return Row(
            number, name, None, "is a result of `recognize` that nobody has edited; give a transcription"
        )
    return Row(number, name, text)


def _is_as_recognized(record: dict[str, Any]) -> bool:
    try:
        return normalized("".join(each["text"] for each in record["characters"])) == normalized(
            record["text"]
        )
    except (AttributeError, KeyError, TypeError):
        return False
