"""What training would make of some data: the lines it uses and skips, their alphabet and their duplicates."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from lstmnet.errors import InputError
from lstmnet.lines.checking import prepare_for_training
from lstmnet.lines.line import Line
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.threads import Threads

# Training narrows its frames to fit the data, down to this many pixels at this height.
_HEIGHT, _FINEST_STRIDE = 36, 2
_CHUNK = 32


@dataclass
class Audit:
    used: int = 0
    skipped: list[str] = field(default_factory=list)  # "file: cause; fix"
    characters: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # The first line with each character.
    duplicates: list[list[tuple[str, str]]] = field(default_factory=list)  # Source and text of equal images.


def audit(lines: Iterable[Line], threads: Threads, rotation: int = 0) -> Audit:
    preprocessing = Preprocessing(height=_HEIGHT, rotation=rotation)

    def fingerprint(line: Line) -> bytes | InputError:
        try:
            prepared = prepare_for_training(line, preprocessing, lambda width: width // _FINEST_STRIDE)
        except InputError as error:
            return InputError(str(error))  # Without the traceback, which would keep the image alive.
        return hashlib.sha256(prepared.pixels.data).digest()[:16]

    def examine(chunk: list[Line]) -> list[tuple[Line, bytes | InputError]]:
        return [(line, fingerprint(line)) for line in chunk]

    found, remaining = Audit(), iter(lines)
    first: dict[bytes, tuple[str, str]] = {}
    repeated: dict[bytes, list[tuple[str, str]]] = {}
    for chunk in threads.stream(examine, iter(lambda: list(islice(remaining, _CHUNK)), [])):
        for line, outcome in chunk:
            if isinstance(outcome, InputError):
                found.skipped.append(str(outcome))
                continue
            entry = line.source, line.text or ""
            found.used += 1
            found.characters.update(entry[1])
            if len(found.characters) > len(found.examples):
                found.examples = dict.fromkeys(entry[1], line.source) | found.examples
            if (original := first.setdefault(outcome, entry)) is not entry:
                repeated.setdefault(outcome, [original]).append(entry)
    found.duplicates = list(repeated.values())
    return found
