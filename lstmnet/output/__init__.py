"""Writing what was read, in each of the formats of `recognize`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from lstmnet.decoding import Reading
from lstmnet.lines.line import Line
from lstmnet.storage import write_atomically

FORMATS = ("text", "json", "alto", "page", "hocr")


def write_results(
    results: Iterable[tuple[Line, Reading]], format: str, destination: Path | None, inputs: Iterable[Path]
) -> None:
    rows = (
        (json.dumps(reading.to_json(), ensure_ascii=False) if format == "json" else reading.text).encode()
        + b"\n"
        for _, reading in results
    )
    if destination is None:
        sys.stdout.buffer.writelines(rows)
    else:
        write_atomically(destination, b"".join(rows))
