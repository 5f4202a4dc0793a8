"""What the user's files cannot hold: where the work stopped, how lines were read, and which are no text."""

import contextlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from lstmnet.storage import unwritable

RECENT_LINES = 40
_LEAST_LINES = 5  # A rate from fewer says nothing.
_CURVE_POINTS, _LINES_A_POINT = 40, 10  # At most, and at least.


@dataclass(frozen=True)
class Record:
    """The last thing that was done to a line."""

    sheet: str
    line: str
    confirmed: bool
    text: str = ""
    reading: str | None = None  # What a model made of the line before its text was known.
    errors: int = 0  # Between the two.
    suspicion: str | None = None  # The `Suspect.key` that this has settled.


class Journal:
    """One JSON object a row, only ever appended. Ground truth never depends on it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.records: dict[str, Record] = {}  # By line, in the order of their first confirmation.
        self.settled: set[str | None] = set()  # Suspicions.
        self.last: Record | None = None
        for row in path.read_bytes().splitlines() if path.is_file() else ():
            with contextlib.suppress(ValueError, TypeError):  # A crash may cut a row short.
                self._note(Record(**json.loads(row)))

    def add(self, record: Record) -> None:
        try:
            with self._path.open("ab") as file:
                file.write(b"\n" + json.dumps(asdict(record)).encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise unwritable(self._path, error) from error
        self._note(record)

    def is_no_text(self, line: str) -> bool:
        return (record := self.records.get(line)) is not None and not record.text

    def error_rates(self) -> tuple[float | None, list[float]]:
        """The CER of the recent readings, and that of each stretch of lines since the first."""
        scored = [each for each in list(self.records.values()) if each.reading is not None and each.text]
        if len(scored) < _LEAST_LINES:
            return None, []
        step = max(_LINES_A_POINT, len(scored) // _CURVE_POINTS)
        curve = [_rate(scored[end - step : end]) for end in range(step, len(scored) + 1, step)]
        return _rate(scored[-RECENT_LINES:]), curve

    def _note(self, record: Record) -> None:
        self.last = record
        self.settled.add(record.suspicion)
        if record.confirmed:
            self.records[record.line] = record
        else:
            self.records.pop(record.line, None)


def _rate(records: list[Record]) -> float:
    return sum(each.errors for each in records) / sum(len(each.text) for each in records)
