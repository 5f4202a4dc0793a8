import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from PIL import Image

from lstmnet.imaging.plain_png import decode_plain_png

NOISE = np.random.default_rng(0).integers(0, 256, (300, 300), np.uint8)  # It takes two chunks of data.


def with_rows(rows, height=None):
    """A file whose inflated data is `rows`: each a filter's number, and then differences."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIB4x", rows.shape[1] - 1, height or len(rows), 8)
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows.tobytes())), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def saved(image, **options):
    image.save(file := io.BytesIO(), "PNG", **options)
    return file.getvalue()


@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 40))) | st.just(NOISE))
def test_a_plain_file_gives_its_pixels(pixels):
    assert_array_equal(decode_plain_png(saved(Image.fromarray(pixels), dpi=(300, 300))), pixels)


@given(st.integers(0, 999), st.sampled_from([3, 256]), st.integers(1, 70))
def test_every_filter_is_undone_as_pillow_does(seed, levels, width):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, levels, (20, 1 + width), np.uint8)  # Few levels give Paeth's rule its ties.
    rows[:, 0] = rng.integers(5, size=20)
    assert_array_equal(decode_plain_png(with_rows(rows)), Image.open(io.BytesIO(with_rows(rows))))


def test_an_unknown_filter_a_wrong_length_and_a_page_are_left_to_pillow():
    rows = np.ones((4, 6), np.uint8)
    assert decode_plain_png(with_rows(rows)) is not None
    for content in (with_rows(5 * rows), with_rows(rows, height=3), with_rows(rows, height=5)):
        assert decode_plain_png(content) is None
    assert decode_plain_png(saved(Image.new("L", (2000, 3000)))) is None


@pytest.mark.parametrize(
    ("mode", "options"),
    [("P", {}), ("LA", {}), ("I;16", {}), ("L", {"transparency": 0}), ("L", {"exif": b"Exif\0\0II"})],
)
def test_whatever_may_change_the_pixels_is_left_to_pillow(mode, options):
    assert decode_plain_png(saved(Image.new(mode, (9, 9)), **options)) is None


def test_a_damaged_file_is_left_to_pillow():
    content = saved(Image.fromarray(NOISE[:5, :5]))
    for end in range(len(content) - 4):
        assert decode_plain_png(content[:end]) is None
    for position in range(43):  # Up to the header of the compressed data.
        damaged = content[:position] + bytes([content[position] ^ 0x80]) + content[position + 1 :]
        assert decode_plain_png(damaged) is None
