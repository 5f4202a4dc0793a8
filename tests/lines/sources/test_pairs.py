import random
import unicodedata
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from PIL import Image, TiffImagePlugin

from lstmnet.errors import InputError
from lstmnet.threads import Threads
from tests.lines.samples import data, inputs, pair, save, stripes, texts, write

TEXT = "Caf\u00e9 \ue8bf \u017f  x"


def names(lines):
    return [Path(line.source).name for line in lines]


@pytest.mark.parametrize(
    "saved",
    [TEXT, f"\ufeff{TEXT}\r\n", f"{TEXT}\r", f"\n {TEXT} \n\n \n", unicodedata.normalize("NFD", TEXT)],
)
def test_ways_of_saving_a_text(saved, tmp_path):
    pair(tmp_path, "a", saved)
    assert texts(tmp_path) == [TEXT]


@pytest.mark.parametrize(
    "saved", ["Café".encode("cp1252"), "Cafe".encode("utf-16"), "Cafe".encode("utf-16-le")]
)
def test_other_encodings_are_refused_by_name(saved, tmp_path):
    pair(tmp_path, "a", saved)
    with pytest.raises(InputError, match=r"a\.gt\.txt: is not UTF-8 text; save it"):
        data(tmp_path)[0].image()


def test_a_messy_folder_is_read_in_name_order(tmp_path):
    pair(tmp_path, "a 1.v2", "1")
    pair(tmp_path / "b" / "größe", "x", "2")
    save(tmp_path / "c.PNG", stripes())
    write(tmp_path / "C.GT.TXT", "3")
    save(tmp_path / "d\u00e9.jpg", stripes())
    write(tmp_path / "de\u0301.gt.txt", "4")
    for litter in ("._a 1.v2.png", "._x.gt.txt", "Thumbs.db", ".DS_Store", "__MACOSX/a.png", "notes.txt"):
        write(tmp_path / litter, b"\0\5")
    assert texts(tmp_path) == ["1", "2", "3", "4"]
    assert names(inputs(tmp_path)) == ["a 1.v2.png", "x.png", "c.PNG", "d\u00e9.jpg"]


def test_names_that_differ_in_case_are_different_lines(tmp_path):
    pair(tmp_path, "a", "small")
    if (tmp_path / "A.png").exists():
        pytest.skip("this file system ignores case")
    save(tmp_path / "A.png", stripes())
    assert [line.text for line in data(tmp_path)] == [None, "small"]


def test_versions_of_a_line_count_once(tmp_path):
    for suffix in (".bin.png", ".nrm.png", ".raw.png"):
        pair(tmp_path, "a", "a", suffix=suffix)
    for suffix in (".png", ".tif"):
        pair(tmp_path, "b", "b", suffix=suffix)
    assert names(data(tmp_path)) == names(data(*sorted(tmp_path.iterdir()))) == ["a.nrm.png", "b.png"]
    assert names(inputs(tmp_path)) == ["a.nrm.png", "b.png", "b.tif"]
    assert names(inputs(tmp_path / "a.bin.png", tmp_path / "a.nrm.png")) == ["a.bin.png", "a.nrm.png"]


def test_either_file_of_a_pair_names_the_line(tmp_path, monkeypatch):
    pair(tmp_path, "a", "text")
    monkeypatch.chdir(tmp_path)
    for paths in (["a.png"], ["a.gt.txt"], ["a.gt.txt", "a.png"], ["."]):
        [line] = data(*paths)
        assert (line.source, line.text, line.files) == ("a.png", "text", (Path("a.png"), Path("a.gt.txt")))


def test_lone_files_are_reported(tmp_path):
    save(tmp_path / "a.png", stripes())
    write(tmp_path / "b.gt.txt", "b")
    pair(tmp_path, "c", "two\nlines")
    problems = texts(tmp_path)
    assert "put it in a.gt.txt" in problems[0]
    assert "has no image" in problems[1]
    assert data(tmp_path)[1].text == "b"
    assert "2 lines of text for one image" in problems[2]


def test_a_bad_image_keeps_its_text_and_its_place(tmp_path):
    write(pair(tmp_path, "a", "text"), b"junk")
    [line] = data(tmp_path)
    assert line.text == "text"
    with pytest.raises(InputError, match=r"a\.png: is not an image"):
        line.image()
    assert names(inputs(tmp_path / "missing.png", tmp_path / "a.png")) == ["missing.png", "a.png"]


def test_missing_or_empty_data_stops_at_once(tmp_path):
    with pytest.raises(InputError, match="typo: does not exist"):
        data(tmp_path / "typo")
    with pytest.raises(InputError, match="holds no lines"):
        data(tmp_path)


def test_a_loop_of_links_ends(tmp_path):
    pair(tmp_path / "sub", "a", "a")
    try:
        (tmp_path / "sub" / "back").symlink_to(tmp_path, target_is_directory=True)
    except OSError:
        pytest.skip("links are not allowed here")
    assert texts(tmp_path) == ["a"]


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_each_page_of_a_tiff_is_a_line(compression, tmp_path):
    pages = [stripes(seed, 60 + seed) for seed in range(40)]
    others = [Image.fromarray(pixels) for pixels in pages[1:]]
    save(tmp_path / "a.tif", pages[0], save_all=True, append_images=others, compression=compression)
    write(tmp_path / "a.gt.txt", "".join(f"{number}\r\n" for number in range(40)))
    lines = data(tmp_path)
    assert names(lines) == names(inputs(tmp_path)) == [f"a.tif#{number + 1}" for number in range(40)]
    random.Random(0).shuffle(lines)
    with Threads(3) as threads:
        for line, pixels in zip(lines, threads.map(lambda line: line.image(), lines), strict=True):
            assert_array_equal(pixels, pages[int(line.text)])

    write(tmp_path / "a.gt.txt", "one text")
    with pytest.raises(InputError, match="holds 40 images"):
        data(tmp_path)[0].image()


def test_a_thumbnail_is_no_page(tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for pixels, kind in ((stripes(), 0), (stripes()[::4, ::4], 1)):
            Image.fromarray(pixels).save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    [line] = inputs(tmp_path)
    assert_array_equal(line.image(), stripes())
