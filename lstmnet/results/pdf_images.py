"""A page image as a new page of a PDF, without loss."""

import zlib

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name

from lstmnet.document import Page
from lstmnet.imaging.decoding import open_image
from lstmnet.imaging.exif import orientation_of
from lstmnet.lines.page_image import PageImage
from lstmnet.storage import MAX_IMAGE_BYTES, read_bytes

_DEFAULT_DPI = 300
_MIN_DPI = 100  # Cameras and editors state 72 or 96, which says nothing about the paper.
_MAX_POINTS = 14_400  # The largest page that viewers open.
_COLOUR_SPACES = {"L": Name.DeviceGray, "RGB": Name.DeviceRGB}
_FILTERS = {b"\xff\xd8": Name.DCTDecode, b"\0\0": Name.JPXDecode}  # By a file's first two bytes.
# By the EXIF orientation: what puts the stored image upright, within the unit square.
_ORIENTING = {
    1: "1 0 0 1 0 0",
    2: "-1 0 0 1 1 0",
    3: "-1 0 0 -1 1 1",
    4: "1 0 0 -1 0 1",
    5: "0 -1 -1 0 1 1",
    6: "0 -1 1 0 0 1",
    7: "0 1 1 0 0 0",
    8: "0 1 -1 0 1 0",
}


def add_image_page(pdf: pikepdf.Pdf, page: Page, image: PageImage) -> int:
    """Append the `image` of `page`, and return the bytes that it takes."""
    size = np.array(image.size())
    content, entries, orientation = _as_stored(page, image) or (*_compressed(image.peek(colour=True)), 1)
    resolution = np.array(image.dots_per_inch, float)
    points = (
        72 * size / (resolution if _MIN_DPI <= resolution.max() < 1e5 and resolution.all() else _DEFAULT_DPI)
    )
    width, height = (points * min(1, _MAX_POINTS / points.max())).round(4).tolist()
    stream = pdf.make_stream(content, entries)
    stream.Type, stream.Subtype = Name.XObject, Name.Image
    new_page = Dictionary(
        Type=Name.Page,
        MediaBox=[0, 0, width, height],
        Resources=Dictionary(XObject=Dictionary(Scan=stream)),
        Contents=pdf.make_stream(
            f"q {width} 0 0 {height} 0 0 cm {_ORIENTING[orientation]} cm /Scan Do Q".encode()
        ),
    )
    pdf.pages.append(pikepdf.Page(new_page))
    return len(content)


def _as_stored(page: Page, image: PageImage) -> tuple[bytes, Dictionary, int] | None:
    """A JPEG or JPEG 2000 file goes in as it is, with the orientation that it needs."""
    if page.frame is not None:
        return None
    content = read_bytes(page.image or "", MAX_IMAGE_BYTES)
    if content[:2] not in _FILTERS or (stored := open_image(content)).mode not in _COLOUR_SPACES:
        return None
    entries = _entries(stored.size, stored.mode, _FILTERS[content[:2]])
    return content, entries, 1 if image.ignored_orientation != 1 else orientation_of(stored)


def _compressed(pixels: np.ndarray) -> tuple[bytes, Dictionary]:
    height, width = pixels.shape[:2]
    entries = _entries((width, height), "L" if pixels.ndim == 2 else "RGB", Name.FlateDecode)
    if pixels.ndim == 2 and ((pixels == 0) | (pixels == 255)).all():
        entries.BitsPerComponent = 1
        return zlib.compress(np.packbits(pixels, axis=1).data), entries
    # Differences between neighbours compress better. This is TIFF's predictor.
    entries.DecodeParms = Dictionary(Predictor=2, Columns=width, Colors=pixels[0, 0].size)
    differences = pixels.copy()
    differences[:, 1:] -= pixels[:, :-1]
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)  # On scans, as small as the default and far faster.
    return compressor.compress(differences.data) + compressor.flush(), entries


def _entries(size: tuple[int, int], mode: str, filter: pikepdf.Name) -> Dictionary:
    return Dictionary(
        Width=size[0], Height=size[1], ColorSpace=_COLOUR_SPACES[mode], BitsPerComponent=8, Filter=filter
    )
