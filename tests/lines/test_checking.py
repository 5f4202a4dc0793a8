import numpy as np
import pytest

from lstmnet.errors import InputError
from lstmnet.lines.checking import frames_needed, prepare_for_training
from lstmnet.lines.preprocessing import Preprocessing
from tests.lines.samples import data, save, stripes, write

BLANK = np.full((24, 120), 255, np.uint8)
TALL = np.rot90(stripes(width=400))


def prepare(folder, pixels, text, **settings):
    save(folder / "a.png", pixels)
    write(folder / "a.gt.txt", text)
    return prepare_for_training(data(folder)[0], Preprocessing(36, **settings), lambda width: width // 2)


@pytest.mark.parametrize(
    ("pixels", "text", "cause"),
    [
        (stripes(), "", "has ink but an empty transcription"),
        (BLANK, "text", "is blank but has a transcription"),
        (stripes(), "ab" * 100, "is 120 x 24 pixels, too narrow for its text"),
        (TALL, "vertical text", "is 24 x 400 pixels, too tall.*--rotation"),
    ],
    ids=["untranscribed", "blank", "narrow", "tall"],
)
def test_reasons_to_skip(pixels, text, cause, tmp_path):
    with pytest.raises(InputError, match=f"a.png: {cause}"):
        prepare(tmp_path, pixels, text)


def test_blank_lines_narrow_glyphs_and_turned_lines_are_used(tmp_path):
    assert not prepare(tmp_path, BLANK, "\n").inked
    assert prepare(tmp_path, np.pad(np.zeros((40, 4), np.uint8), 4, constant_values=255), "l").inked
    assert len(prepare(tmp_path, TALL, "vertical text", rotation=90).pixels) > 400


def test_equal_neighbours_need_a_frame_between_them():
    assert [frames_needed(text) for text in ("", "ab", "aab", "aaa")] == [0, 2, 4, 5]
