"""Bytes and text from users' files, within the stated limits."""

import os
import re
import unicodedata

MEGABYTE = 1_000_000
MAX_IMAGE_BYTES = 1000 * MEGABYTE
MAX_LIST_BYTES = 500 * MEGABYTE
MAX_XML_BYTES = 50 * MEGABYTE
MAX_TRANSCRIPTION_BYTES = 10 * MEGABYTE

# `str.splitlines` would also split at form feeds and separators, which can be part of a line.
LINE_BREAK = re.compile(r"\r\n|\r|\n")


class Unusable(Exception):
    """The "cause; fix" of a message. Whoever knows the name of the file or line puts it in front."""


def read_bytes(path: str, limit: int) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - A Path costs as much as the read.
            if os.fstat(file.fileno()).st_size > limit:
                raise Unusable(f"is larger than the limit of {limit // MEGABYTE} MB; split it")
            return file.readall()
    except OSError as error:
        raise unreadable(error) from error


def read_text(path: str, limit: int) -> str:
    return decode_text(read_bytes(path, limit))


def decode_text(content: bytes) -> str:
    try:
        if b"\0" not in content:  # UTF-16 of Latin letters is valid UTF-8, full of zeros.
            return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise Unusable("is not UTF-8 text; save it with the encoding UTF-8")


def normalized(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def unreadable(error: OSError) -> Unusable:
    return Unusable(f"cannot be read ({error.strerror}); check its name and permissions")
