"""Pages are decoded in grey for grey models, and once."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from lstmnet.errors import InputError
from lstmnet.imaging.decoding import decode, decode_page, open_image
from lstmnet.imaging.page_cache import CachedPage
from lstmnet.lines import page_image
from lstmnet.lines.page_files import ImageFile
from lstmnet.lines.page_image import PageImage
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.recognizer.inputs import GroundTruth
from lstmnet.threads import Threads
from lstmnet.training.tasks.recognition import corpus
from lstmnet.training.tasks.recognition.cache import load_corpus
from tests.lines.samples import crop, data, encoded, page, page_pixels, page_xml, save, write

TINTED = (page_pixels()[..., None] * (0.6, 0.5, 0.4) + 70).astype(np.uint8)


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        *(("1", format, {}) for format in ("PNG", "BMP", "PPM", "TIFF")),
        ("1", "TIFF", {"compression": "group4"}),
        ("1", "PNG", {"transparency": 0}),
        *((mode, "PNG", {}) for mode in ("L", "LA", "P", "RGB", "RGBA")),
        ("P", "PNG", {"transparency": 0}),
        *((mode, "JPEG", {}) for mode in ("L", "RGB", "CMYK")),
        ("RGB", "JPEG", {"progressive": True}),
        ("RGB", "JPEG", {"keep_rgb": True}),
        ("RGB", "TIFF", {"compression": "jpeg"}),
        ("RGB", "WEBP", {}),
        ("RGB", "JPEG2000", {}),
    ],
)
def test_a_page_in_grey_is_the_luma_of_the_page_in_colour(mode, format, options):
    exif = Image.Exif()
    exif[274] = 6
    if format in ("PNG", "JPEG"):
        options = options | {"exif": exif}
    content = encoded(Image.fromarray(TINTED).convert(mode), format, **options)
    expected = decode(Image.open(io.BytesIO(content)))
    assert_array_equal(decode_page(open_image(content), colour=True, upright=True), expected)
    luma = expected @ (0.299, 0.587, 0.114) if expected.ndim == 3 else expected
    assert_allclose(decode_page(open_image(content), colour=False, upright=True), luma, atol=1.5)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_jpeg_is_decoded_in_place_and_can_be_decoded_again(mode):
    content = encoded(Image.fromarray(TINTED).convert(mode), "JPEG")
    image, expected = open_image(content), Image.open(io.BytesIO(content)).convert("L")
    for _ in range(2):
        assert_allclose(decode_page(image, colour=False, upright=False), np.asarray(expected, int), atol=1)
    with pytest.raises(InputError, match="damaged"):
        decode_page(open_image(content[:-500]), colour=False, upright=False)


def test_only_colour_models_and_callers_without_a_model_get_colour(tmp_path):
    save(tmp_path / "scan.jpg", TINTED)
    line = data(write(tmp_path / "scan.xml", page_xml()))[0]
    assert line.images_for([Preprocessing(32)])[0].shape == crop("a").shape
    assert line.image().shape == (*crop("a").shape, 3)
    assert_array_equal(line.images_for([Preprocessing(32), Preprocessing(32, channels=3)])[1], line.image())


def test_a_file_that_pages_share_keeps_its_colour_after_a_grey_reading(tmp_path):
    save(tmp_path / "scan.jpg", TINTED)
    read = data(write(tmp_path / "scan.xml", page_xml()))[0].page_image.page
    image = PageImage(read, file=CachedPage(lambda: ImageFile(read.image), 2))
    assert [image.pixels(0, colour).ndim for colour in (False, True)] == [2, 3]


def test_training_decodes_each_page_once_and_gets_the_same_lines_past_its_memory_limit(tmp_path, monkeypatch):
    for number in range(5):
        page(tmp_path / str(number), page_xml())
    calls = []
    monkeypatch.setattr(page_image, "decode_page", lambda *a, **k: calls.append(1) or decode_page(*a, **k))
    monkeypatch.setattr(corpus, "_SAMPLE", 4)
    options = corpus.LoadOptions(GroundTruth(tmp_path), Preprocessing(36), corpus.Fit.MARGIN_AND_HEIGHT)
    whole = load_corpus(options, None, Threads(1))
    assert len(calls) == 5
    monkeypatch.setattr(corpus, "_MAX_CUT_AHEAD", 1)
    limited = load_corpus(options, None, Threads(1))
    assert len(calls) > 10
    assert (limited.digest(), limited.preprocessing) == (whole.digest(), whole.preprocessing)
