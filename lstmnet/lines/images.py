"""The pixels of one line, from whatever a caller has: (height, width) if grey, else (height, width, 3)."""

import io
import os
from collections.abc import Callable
from typing import IO, Any, TypeAlias

import numpy as np
from PIL import Image

from lstmnet.errors import InputError
from lstmnet.imaging.decoding import decode, from_array, open_image, page_numbers
from lstmnet.imaging.plain_png import decode_plain_png
from lstmnet.storage import MAX_IMAGE_BYTES, MEGABYTE, read_bytes

Content: TypeAlias = bytes | bytearray | memoryview
Picture: TypeAlias = str | os.PathLike[str] | Content | IO[bytes] | Image.Image | np.ndarray


def is_picture(image: object) -> bool:
    """Whether this is one image, although it may be iterable."""
    return isinstance(image, str | os.PathLike | Content | Image.Image | np.ndarray) or hasattr(image, "read")


def name_of(image: Picture, default: str) -> str:
    """The path of a file, open or not."""
    name = image if isinstance(image, str | os.PathLike) else getattr(image, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else default


def as_pixels(image: Picture) -> np.ndarray:
    """The line in an image file (its path, its bytes or the open file), a Pillow image or an array."""
    try:
        if isinstance(image, np.ndarray):
            return from_array(image)
        if isinstance(image, Image.Image):
            return decode(image)
        if isinstance(image, str | os.PathLike):
            return read_line_image(os.fspath(image))
        if (content := content_of(image)) is None:
            fix = "give a path, bytes, an open file, a Pillow image or an array"
            raise InputError(f"is a {type(image).__name__}", fix)
        return _only_image(content)
    except InputError as error:
        raise error.at(name_of(image, "image")) from error


def content_of(image: Any) -> bytes | None:
    """The bytes of a file that is open or in memory. None for anything else."""
    if isinstance(image, Content):
        return bytes(image)
    return _read_whole(image) if hasattr(image, "read") else None


def read_line_image(path: str, check: Callable[[Image.Image], None] | None = None) -> np.ndarray:
    """The one image in a file. Errors leave it to the caller to name the file.

    `check` may refuse an image by its header. A small plain PNG passes unseen.
    """
    return _only_image(read_bytes(path, MAX_IMAGE_BYTES), check)


def _only_image(content: bytes, check: Callable[[Image.Image], None] | None = None) -> np.ndarray:
    if (pixels := decode_plain_png(content)) is not None:
        return pixels
    image = open_image(content)
    if len(pages := page_numbers(image)) > 1:
        raise InputError(
            f"holds {len(pages)} images, not one", "give it a .gt.txt with a line of text for each"
        )
    if check:
        check(image)
    return decode(image)


def _read_whole(file: IO[bytes]) -> bytes:
    """All of it, as Pillow reads it: a buffer that was just written to need not be rewound."""
    if isinstance(file, io.TextIOBase):
        raise InputError("is open as text", 'open it with the mode "rb"')
    content = bytearray()
    try:
        if hasattr(file, "seekable") and file.seekable():
            file.seek(0)
        while len(content) <= MAX_IMAGE_BYTES and (block := file.read(MEGABYTE)):
            content += block
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"cannot be read ({error})", 'give a file that is open with the mode "rb"'
        ) from error
    if len(content) > MAX_IMAGE_BYTES:
        raise InputError(f"is larger than the limit of {MAX_IMAGE_BYTES // MEGABYTE} MB", "split it")
    return bytes(content)
