"""Decoding the commonest line file, an 8-bit grey PNG with nothing in it that changes its pixels.

Pillow takes twice as long for it, which is an eighth of the time from a file to its text.
"""

import struct
import zlib

import numpy as np
from isal import isal_zlib

from lstmnet import ops
from lstmnet.imaging.decoding import MAX_LINE_PIXELS, has_page_size

_START = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR"
_HEADER = struct.Struct(">II5sI")  # Width, height, the five fields below, checksum.
_PLAIN_GREY = bytes([8, 0, 0, 0, 0])  # Bit depth, colour type, compression, filter method and interlacing.
_CHUNK_START = struct.Struct(">I4s")  # Length and type. The data and a checksum of four bytes follow.
_IGNORED_CHUNKS = {b"pHYs", b"tIME", b"gAMA", b"cHRM", b"sRGB", b"sBIT", b"bKGD"}


def decode_plain_png(content: bytes) -> np.ndarray | None:
    """uint8 (height, width). None for any other file, and for one that is no line, damaged or cut short."""
    if not (parts := _size_and_data(content)):
        return None
    width, height, compressed = parts
    if not 0 < width * height <= MAX_LINE_PIXELS or has_page_size((width, height)):
        return None
    try:
        rows = isal_zlib.decompressobj().decompress(compressed, height * (1 + width) + 1)  # One too many.
        return ops.unfilter_png(np.frombuffer(rows, np.uint8).reshape(height, 1 + width))
    except (isal_zlib.error, ValueError):  # type: ignore[misc]
        return None


def _size_and_data(content: bytes) -> tuple[int, int, bytes] | None:
    position = len(_START) + _HEADER.size
    if len(content) < position or not content.startswith(_START):
        return None
    width, height, fields, checksum = _HEADER.unpack_from(content, len(_START))
    if fields != _PLAIN_GREY or checksum != zlib.crc32(content[12 : position - 4]):
        return None
    parts = []
    while position + _CHUNK_START.size <= len(content):
        length, kind = _CHUNK_START.unpack_from(content, position)
        position += _CHUNK_START.size
        if kind == b"IDAT":
            parts.append(content[position : position + length])
        elif kind == b"IEND":
            return width, height, b"".join(parts)
        elif kind not in _IGNORED_CHUNKS:
            break
        position += length + 4
    return None
