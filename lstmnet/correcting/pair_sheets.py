"""A sheet of line images, each with its text in a .gt.txt file."""

import os
from pathlib import Path

from lstmnet.correcting.sheets import Entry, Sheet, content_stamp, relative_name
from lstmnet.errors import InputError
from lstmnet.lines.line import Line
from lstmnet.lines.sources.pairs import transcription_rows
from lstmnet.storage import unwritable, write_atomically


class PairSheet(Sheet):
    def __init__(self, folder: Path, transcriptions: dict[str, str]) -> None:
        """`transcriptions` has the path of each image's .gt.txt, which need not exist."""
        first, last = next(iter(transcriptions)), next(reversed(transcriptions))
        name = relative_name(first, folder)
        super().__init__(folder, name if first == last else f"{name} to {Path(last).name}")
        self._transcriptions = transcriptions

    def stamp(self) -> str:
        return content_stamp(*self._transcriptions.values())

    def load(self) -> tuple[list[Entry], None]:
        return list(map(self._entry, self._transcriptions)), None

    def write(self, entry: Entry, text: str, confirmed: bool) -> None:
        """A .gt.txt is always ground truth, so a line without any has no file."""
        if entry.line.problem:
            raise InputError(entry.line.problem, source=entry.name)
        path = self.inside(self._transcriptions[entry.line.source])
        if confirmed and text:
            write_atomically(path, f"{text}\n".encode())
            return
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise unwritable(path, error) from error

    def sources(self) -> list[str]:
        return list(self._transcriptions)

    def _entry(self, image: str) -> Entry:
        name, transcription = relative_name(image, self.folder), self._transcriptions[image]
        try:
            self.inside(image)
            text, *others = (
                transcription_rows(str(self.inside(transcription)))
                if os.path.lexists(transcription)
                else [""]
            )
            if others:
                raise InputError(f"has {1 + len(others)} lines of text", "keep one line for each image")
        except InputError as problem:
            return Entry(name, Line(image, problem=str(problem)))
        return Entry(name, Line(image), text, bool(text))
