"""Decoding any image to 8-bit pixels: (height, width) if grey, else (height, width, 3)."""

import contextlib
import functools
import importlib
import io
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from PIL import Image

from lstmnet.errors import InputError
from lstmnet.imaging.exif import orientation_of
from lstmnet.imaging.tones import to_uint8

MAX_LINE_PIXELS = 50_000_000
MAX_PAGE_PIXELS = 150_000_000
_PAGE_SIDE, _PAGE_ASPECT = 600, 3

# Best first, for a line or page that is there in several formats.
IMAGE_SUFFIXES = (
    ".png",
    ".tif",
    ".tiff",
    ".bmp",
    ".pgm",
    ".ppm",
    ".pbm",
    ".jp2",
    ".j2k",
    ".j2c",
    ".jpc",
    ".jpf",
    ".jpx",
    ".webp",
    ".jpg",
    ".jpeg",
    ".gif",
)

# By a file's first two bytes. `Image.open` would import every plugin, and hand some files to other programs.
_PLUGINS = {
    b"\x89P": "Png",
    b"\xff\xd8": "Jpeg",
    b"II": "Tiff",
    b"MM": "Tiff",
    b"RI": "WebP",
    b"GI": "Gif",
    b"BM": "Bmp",
    b"\0\0": "Jpeg2K",
    b"\xff\x4f": "Jpeg2K",  # A bare codestream.
} | {b"P%d" % kind: "Ppm" for kind in range(1, 7)}

_SUBFILE_TYPE_TAG = 254
_EXIF_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_BAND_PIXELS = 1_000_000
_PAPER_CONTRAST = 96  # If the opaque pixels differ by more, they hold paper as well as ink.


def open_image(content: bytes | IO[bytes]) -> Image.Image:
    """Read the header only."""
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    if (start := file.read(2)) not in _PLUGINS:
        cause = "is not an image in a known format" if start else "is empty"
        raise InputError(cause, "save it as PNG, TIFF or JPEG")
    try:
        file.seek(0)
        return _image_class(_PLUGINS[start])(file)
    except Exception as error:
        raise _damaged(error) from error


def page_numbers(image: Image.Image) -> list[int]:
    """The frames that are pages of a TIFF, without its thumbnails. Other formats have one page."""
    if image.format != "TIFF" or not getattr(image, "is_animated", False):
        return [0]
    pages = []
    with _pillow_errors():
        for frame in range(getattr(image, "n_frames", 1)):
            image.seek(frame)
            if not image.getexif().get(_SUBFILE_TYPE_TAG, 0) & 1:
                pages.append(frame)
        image.seek(0)
    return pages or [0]


def decode(
    image: Image.Image, *, frame: int | None = None, limit: int = MAX_LINE_PIXELS, upright: bool = True
) -> np.ndarray:
    """The pixels of `image`, or of its `frame`: at most `limit`. `upright` applies the EXIF orientation."""
    with _pillow_errors():
        if frame is not None:
            image.seek(frame)
        image = _loaded(image, limit, upright)
        if image.mode.startswith(("I", "F")):
            return to_uint8(np.asarray(image))
        if image.has_transparency_data:
            return _remove_alpha(image if image.mode in ("LA", "RGBA") else image.convert("RGBA"))
        if image.mode not in ("L", "RGB"):
            image = image.convert("L" if image.mode == "1" else "RGB")
        return _to_array(image)


def has_page_size(size: tuple[int, int]) -> bool:
    """Whether an image is too large, in both directions, to be taken for a line without a look."""
    short, long = sorted(size)
    return short >= _PAGE_SIDE and (long <= _PAGE_ASPECT * short or long * short > MAX_LINE_PIXELS)


def decode_page(image: Image.Image, *, colour: bool, upright: bool) -> np.ndarray:
    """Like `decode`, for a file that has just been opened. Without `colour`, only the luma is kept."""
    with _pillow_errors():
        if not colour:
            image.draft("L", None)  # A JPEG stores its luma apart, so this halves the work.
        if image.format == "JPEG" and image.mode == "L" and getattr(image, "tile", None) and not upright:
            _require_size(*image.size, MAX_PAGE_PIXELS)
            pixels, shared = _shared_memory(image.size)
            image.im = shared.im  # Pillow decodes into the memory that it finds.
            image.load()
            return pixels
        if image.mode in ("1", "L") or (image.mode in ("P", "RGB") and not colour):
            image = _loaded(image, MAX_PAGE_PIXELS, upright)
            if not image.has_transparency_data:
                # Pillow decodes a bit to a byte of 0 or 255, so a bilevel page needs no conversion.
                return _to_array(image if image.mode in ("1", "L") else image.convert("L"))
            upright = False  # It has been turned.
        pixels = decode(image, limit=MAX_PAGE_PIXELS, upright=upright)
        return pixels if colour or pixels.ndim == 2 else _to_array(Image.fromarray(pixels).convert("L"))


def _loaded(image: Image.Image, limit: int, upright: bool) -> Image.Image:
    _require_size(*image.size, limit)
    name = vars(image).get("filename")
    try:
        if name:  # Pillow maps a file that has a name into memory, which before 13.1 garbles a turned TIFF.
            vars(image)["filename"] = ""
        image.load()  # Pillow applies a TIFF's orientation here.
    finally:
        if name:
            vars(image)["filename"] = name
    transpose = _EXIF_TRANSPOSES.get(orientation_of(image)) if upright and "exif" in image.info else None
    return image if transpose is None else image.transpose(transpose)


@functools.cache
def _image_class(plugin: str) -> Any:
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    return getattr(module, f"{plugin}ImageFile")


@contextlib.contextmanager
def _pillow_errors() -> Iterator[None]:
    """Report whatever Pillow raises as a damaged image."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Pillow's plugins raise anything from KeyError to struct.error.
        raise _damaged(error) from error


def _damaged(error: Exception) -> InputError:
    detail = " ".join(str(error).split())[:80] or type(error).__name__
    return InputError(f"is a damaged or unsupported image ({detail})", "save it again as PNG")


def _require_size(width: int, height: int, limit: int) -> None:
    if width * height > limit:
        raise InputError(
            f"is {width} x {height} pixels, over the limit of {limit // 10**6} million", "scale it down"
        )
    if width * height == 0:
        raise InputError(f"is {width} x {height} pixels", "give an image of a line")


def _shared_memory(size: tuple[int, int]) -> tuple[np.ndarray, Image.Image]:
    """An array of zeros, and an image over it. Decoders write through to the array; drawing would copy it."""
    pixels = np.zeros(size[::-1], np.uint8)
    return pixels, Image.frombuffer("L", size, pixels, "raw", "L", 0, 1)


def _to_array(image: Image.Image) -> np.ndarray:
    """Of a loaded image. `np.asarray` makes two whole copies on the way, which is too much for a page."""
    width, height = image.size
    rows = max(_BAND_PIXELS // width, 1)
    if height <= rows and image.mode != "1":
        return np.asarray(image)
    if image.mode != "RGB":
        pixels, shared = _shared_memory(image.size)
        shared.im.paste(image.im, (0, 0, width, height))
        return pixels
    pixels = np.empty((height, width, 3), np.uint8)
    for top in range(0, height, rows):
        pixels[top : top + rows] = np.asarray(image.crop((0, top, width, min(top + rows, height))))
    return pixels


def from_array(array: np.ndarray) -> np.ndarray:
    """The pixels of an array of any numeric dtype, (height, width) or (height, width, 1 to 4 channels)."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "biuf" or not (
        array.ndim == 2 or (array.ndim == 3 and 2 <= array.shape[2] <= 4)
    ):
        raise InputError(
            f"is an array of shape {array.shape} and type {array.dtype}",
            "give numbers of shape (height, width) or (height, width, 1 to 4 channels)",
        )
    _require_size(array.shape[1], array.shape[0], MAX_LINE_PIXELS)
    pixels = np.ascontiguousarray(array if array.dtype == np.uint8 else to_uint8(array))
    return pixels if pixels.shape[2:] in ((), (3,)) else _remove_alpha(Image.fromarray(pixels))


def _remove_alpha(image: Image.Image) -> np.ndarray:
    """Remove the alpha channel, which may be unused, a mask around the paper, or the ink itself."""
    alpha, colour = image.getchannel("A"), image.convert(image.mode[:-1])
    min_alpha, max_alpha = alpha.getextrema()
    if min_alpha == max_alpha:
        return _to_array(colour)
    opacity = np.asarray(alpha)
    visible = np.asarray(colour.convert("L"))[opacity > opacity.max() // 2]
    median_grey = int(np.median(visible))
    has_paper = np.ptp(visible) > _PAPER_CONTRAST and (median_grey > 127 or 2 * visible.size > opacity.size)
    if not has_paper and median_grey > 127:
        return 255 - opacity
    paper = Image.new("L", image.size, median_grey if has_paper else 255).convert(colour.mode)
    paper.paste(colour, mask=alpha)
    return _to_array(paper)
