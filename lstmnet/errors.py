"""The one error that users are meant to see."""

import re
from collections.abc import Sequence
from typing import Self

_CONTROLS = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out all control characters but line feeds: a file's name could steer a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


class InputError(ValueError):
    """Bad input. Its message is one line, "source: cause; fix", where `source` is the file or option.

    Code that does not know the source leaves it out, and its caller adds it with `at`.
    """

    def __init__(self, cause: str, fix: str = "", source: object = "") -> None:
        self.cause, self.fix, self.source = cause, fix, str(source)
        super().__init__(self.cause, self.fix, self.source)

    def __str__(self) -> str:
        return printable(f"{self.source and self.source + ': '}{self.cause}{self.fix and '; ' + self.fix}")

    def at(self, source: object) -> Self:
        """The same error in `source`. An earlier source becomes the place within it."""
        return type(self)(f"{self.source}: {self.cause}" if self.source else self.cause, self.fix, source)


class NotALineError(InputError):
    """An image was to be one line of text, but is a page."""


def require_among(name: str, value: object, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise InputError(f"{name} cannot be {value!r:.40}", f"use {', '.join(allowed[:-1])} or {allowed[-1]}")
