"""PDFs of scanned pages, built without the code under test."""

import zlib

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name
from PIL import Image

from tests.lines.samples import encoded

HELVETICA = {"Type": Name.Font, "Subtype": Name.Type1, "BaseFont": Name.Helvetica}


def scanned_pdf(path, *pages, dpi=144, jpeg=False, turn=0, border=0, more=b"", **saving):
    """Each page shows its pixels upright, though stored so that it needs a `turn` and a crop of `border`."""
    pdf, unit = pikepdf.new(), 72 / dpi
    for pixels in pages:
        stored = np.rot90(pixels, turn // 90)
        stored = np.pad(stored, [(border, 2 * border), (3 * border, border), (0, 0)][: stored.ndim])
        height, width = stored.shape[:2]
        image = pdf.make_stream(
            encoded(Image.fromarray(stored), "JPEG", quality=95) if jpeg else zlib.compress(stored.tobytes()),
            Subtype=Name.Image,
            Width=width,
            Height=height,
            BitsPerComponent=8,
            ColorSpace=Name.DeviceGray if stored.ndim == 2 else Name.DeviceRGB,
            Filter=Name.DCTDecode if jpeg else Name.FlateDecode,
        )
        page = pdf.add_blank_page(page_size=(width * unit, height * unit))
        page.CropBox = [unit * each for each in (3 * border, 2 * border, width - border, height - border)]
        page.Rotate = turn
        page.Resources = Dictionary(
            XObject=Dictionary(Scan=image), Font=Dictionary(F=Dictionary(**HELVETICA))
        )
        page.Contents = pdf.make_stream(
            b"q %g 0 0 %g 0 0 cm /Scan Do Q %s" % (width * unit, height * unit, more)
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    pdf.save(path, **saving)
    return path


def damage_page(path, frame):
    with pikepdf.open(path, allow_overwriting_input=True) as pdf:
        pdf.pages[frame].Resources.XObject.Scan.write(b"no JPEG", filter=Name.DCTDecode)
        pdf.save()
