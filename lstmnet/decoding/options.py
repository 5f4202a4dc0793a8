"""What a user may ask of decoding."""

import os
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from lstmnet.errors import InputError

MAX_WORD_LIST_BYTES = 64 << 20
MAX_WORD_LENGTH = 1000


@dataclass(frozen=True)
class DecodingOptions:
    """`allow`, `pattern` and `words` bind, together if several are given, and are in logical order."""

    greedy: bool = False  # Leave out the model's n-grams and dictionaries.
    allow: str | None = None
    pattern: str | None = None
    words: str | os.PathLike[str] | Collection[str] | None = (
        None  # A file of one entry a line, or the entries.
    )

    def entries(self) -> tuple[str, ...] | None:
        if self.words is None:
            return None
        if isinstance(self.words, str | os.PathLike):
            return read_words(Path(self.words))
        return _tidied(self.words, "--words")


def read_words(path: Path) -> tuple[str, ...]:
    """The entries of a word list, one a line."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_WORD_LIST_BYTES + 1)
        if len(content) > MAX_WORD_LIST_BYTES:
            raise InputError(
                f"{path}: is larger than {MAX_WORD_LIST_BYTES >> 20} MB; use a shorter word list"
            )
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}); give a text file of one word a line"
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8")
    return _tidied(text.splitlines(), str(path))


def _tidied(entries: Iterable[str], name: str) -> tuple[str, ...]:
    tidy = tuple(filter(None, (" ".join(unicodedata.normalize("NFC", entry).split()) for entry in entries)))
    if not tidy:
        raise InputError(f"{name}: holds no words; put one on each line")
    if max(map(len, tidy)) > MAX_WORD_LENGTH:
        raise InputError(
            f"{name}: has an entry of over {MAX_WORD_LENGTH} characters; put one word on each line"
        )
    return tidy
