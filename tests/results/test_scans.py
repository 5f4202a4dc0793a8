"""`recognize` and `segment` on pages whose lines have to be found."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import lstmnet
from lstmnet.document import bounds, files
from lstmnet.results import api
from tests.bar_pages import LEADING, bar_page
from tests.bars import MARGIN, PITCH, bar_image, bar_model, write_pairs
from tests.cli.running import run
from tests.document.schemas import assert_valid
from tests.lines.samples import coords, data, encoded, page_xml, save, stripes, write
from tests.pdfs import damage_page, scanned_pdf

TEXTS = ["abc 12\ncab\n\n<a>", "21 b"]
BLANK = bar_page("")


@pytest.fixture
def book(tmp_path):
    return scanned_pdf(tmp_path / "in/book.pdf", bar_page(TEXTS[0]), BLANK, bar_page(TEXTS[1]))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.*")}


@pytest.mark.parametrize("threads", [1, 3])
def test_lines_and_pages_are_told_apart_and_keep_their_order(threads, model, book, tmp_path):
    line = save(tmp_path / "line.png", bar_image("ba"))
    scan = save(tmp_path / "scan.jpg", bar_page("c1\nc2"), quality=95)
    outcome = run("recognize", model, line, book, scan, line, "--threads", threads)
    assert (outcome.status, outcome.out) == (0, f"ba\n{TEXTS[0]}\n\n{TEXTS[1]}\n\nc1\nc2\nba\n")


def test_a_tiff_may_hold_lines_and_pages(model, tmp_path):
    more = map(Image.fromarray, [bar_page(TEXTS[0]), bar_image("c")])
    tiff = save(tmp_path / "a.tif", bar_image("b"), save_all=True, append_images=more)
    assert run("recognize", model, tiff).out == f"b\n{TEXTS[0]}\nc\n"


def test_a_small_image_of_several_lines_is_a_page_and_never_vanishes(model, finder, tmp_path):
    path = save(tmp_path / "a.png", np.vstack([stripes(seed) for seed in range(3)]))
    finder.find = lambda *_: []
    outcome = run("recognize", model, path)
    assert (outcome.status, outcome.out) == (1, "\n") and "several lines" in outcome.err
    del finder.find
    assert len(next(lstmnet.load(model).recognize_pages(path)).regions) == len(finder.calls) == 1


def test_one_word_on_an_image_of_a_pages_size_is_still_read(model, finder, tmp_path):
    finder.find = lambda *_: []
    assert run("recognize", model, save(tmp_path / "a.png", bar_page("abc"))).out == "abc\n"


def test_the_layout_can_be_stated(model, book, finder, tmp_path):
    path = save(tmp_path / "a.png", bar_page("abc"))
    assert (run("recognize", model, path, "--layout", "line").out, finder.calls) == ("abc\n", [])
    assert "is a PDF" in run("recognize", model, book, "--layout", "line").err
    path = save(tmp_path / "b.png", bar_image("ab"))
    assert (run("recognize", model, path, "--layout", "page").out, len(finder.calls)) == ("ab\n", 1)


def test_line_images_load_nothing_that_pages_need(model, tmp_path):
    lines = write_pairs(tmp_path / "lines", ["abc"])
    command = [sys.executable, "-X", "importtime", "-m", "lstmnet", "recognize", model, lines]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert done.stdout == "abc\n"
    assert not imported & {"lstmnet.segmentation", "pypdfium2", "pikepdf", "fontTools", "lxml", "tqdm"}


def test_a_folder_gets_a_text_for_each_page(model, book, tmp_path):
    save(tmp_path / "in/more/scan.png", bar_page("c"))
    write(tmp_path / "in/more/torn.png", b"\x89PNG")
    assert run("recognize", model, tmp_path / "in", "-o", f"{tmp_path}/out/").status == 1
    assert contents(tmp_path / "out") == {
        "book_0001.txt": f"{TEXTS[0]}\n",
        "book_0002.txt": "",
        "book_0003.txt": f"{TEXTS[1]}\n",
        "more/scan.txt": "c\n",
    }


def test_a_damaged_page_costs_no_other(model, book):
    damage_page(book, 1)
    outcome = run("recognize", model, book)
    assert (outcome.status, outcome.out) == (1, f"{TEXTS[0]}\n\n{TEXTS[1]}\n")
    assert "book.pdf#2: has a damaged page" in outcome.err and "1 page could not" in outcome.err
    pages = list(lstmnet.load(model).recognize_pages(book))
    assert [(page.text, bool(page.error)) for page in pages] == [
        (TEXTS[0], False),
        ("", True),
        (TEXTS[1], False),
    ]


def test_json_has_words_on_the_page_and_alternatives(model, book):
    first, *others = map(
        json.loads, run("recognize", model, book, "--format", "json", "--best", 3).out.splitlines()
    )
    assert (first["source"], len(others)) == (f"{book}#1#1", 3)
    assert [word["text"] for word in first["words"]] == ["abc", "12"]
    assert first["words"][1]["left"] == pytest.approx(20 + MARGIN + 4 * PITCH, abs=PITCH / 2)
    assert len({first["text"], *(each["text"] for each in first["alternatives"])}) == 3
    assert "only JSON" in run("recognize", model, book, "--best", 2).err
    assert "cannot give 0" in run("recognize", model, book, "--format", "json", "--best", 0).err


def test_one_call_gives_regions_lines_and_words(model, book):
    pixels = bar_page(TEXTS[0])
    with book.open("rb") as file:
        given = [pixels, Image.fromarray(pixels), encoded(Image.fromarray(pixels), "PNG"), file, book, 5]
        pages = list(lstmnet.load(model).recognize_pages(*given))
    assert [page.text for page in pages] == [TEXTS[0]] * 3 + [TEXTS[0], "", TEXTS[1]] * 2 + [""]
    assert pages[-1].error.startswith("image 5: is a int")
    [word] = pages[0].regions[1].lines[0].words
    assert word.text == "<a>"
    assert bounds(word.outline)[:2] == pytest.approx((20 + MARGIN, 3 * LEADING + MARGIN), abs=6)


def test_a_right_to_left_model_asks_for_that_order(book, finder):
    list(lstmnet.Recognizer(bar_model(right_to_left=True)).recognize_files(book))
    assert {right_to_left for _, right_to_left in finder.calls} == {True}


@pytest.mark.parametrize("format", ["page", "alto"])
def test_a_corrected_page_of_a_pdf_is_ground_truth_and_keeps_its_place(format, model, book, tmp_path):
    assert run("recognize", model, book, "--format", format, "-o", tmp_path / "in/all").status == 0
    written = tmp_path / "in/all/book_0003.xml"
    write(written, written.read_text().replace("21", "typed"))
    (tmp_path / "in/all/book_0001.xml").unlink()
    [line] = data(tmp_path / "in")
    assert (line.text, lstmnet.load(model).recognize(line.image()).text) == ("typed b", "21 b")
    assert run("recognize", model, tmp_path / "in", "--keep-text").out == f"{TEXTS[0]}\ntyped b\n"


@pytest.mark.parametrize("format", ["page", "hocr", "pdf"])
def test_results_within_the_input_are_not_read_by_the_next_run(format, model, book, tmp_path):
    names = []
    for _ in range(2):
        assert (
            run("recognize", model, tmp_path / "in", "--format", format, "-o", tmp_path / "in/out").status
            == 0
        )
        names.append(sorted((tmp_path / "in").rglob("*")))
    assert names[0] == names[1]


def test_lines_are_found_on_a_page_that_has_none_yet(model, finder, tmp_path):
    save(tmp_path / "scan.png", bar_page(TEXTS[0], (600, 400)))  # Twice the size that the file states.
    assert run("recognize", model, write(tmp_path / "scan.xml", page_xml(""))).out == f"{TEXTS[0]}\n"
    drawn = f'<TextRegion id="note" type="marginalia">{coords(0, 95, 200, 140)}</TextRegion>'
    [page] = lstmnet.load(model).recognize_pages(write(tmp_path / "scan.xml", page_xml(drawn)))
    assert (page.regions[0].id, page.text) == ("note", "<a>\n\nabc 12\ncab")
    write(tmp_path / "scan.xml", page_xml(drawn.replace("TextRegion", "ImageRegion")))
    assert (run("recognize", model, tmp_path / "scan.xml").out, len(finder.calls)) == ("", 2)


@pytest.mark.parametrize("format", ["page", "alto"])
def test_segment_writes_geometry_that_recognize_fills(format, model, book, corpora, tmp_path):
    write(tmp_path / "in/torn.jpg", b"")
    outcome = run("segment", tmp_path / "in", "-o", tmp_path / "out.d", "--format", format)
    assert outcome.status == 1 and "1 of 4 pages" in outcome.err
    written = sorted((tmp_path / "out.d").iterdir())
    for path in written:
        assert_valid(path, corpora)
    assert [[line.text for line in files.read(str(path)).lines] for path in written] == [[""] * 3, [], [""]]
    assert run("recognize", model, tmp_path / "out.d").out.split() == " ".join(TEXTS).split()


def test_segment_returns_pages_and_refuses_a_folder_without_any(book, tmp_path):
    assert [len(page.regions) for page in lstmnet.segment(book)] == [2, 0, 1]
    with pytest.raises(lstmnet.InputError, match="holds no pages"):
        lstmnet.segment(write(tmp_path / "other/a.txt", "").parent)


def test_the_progress_bar_counts_pages(model, book, tmp_path, monkeypatch):
    counted = []

    def bar(pages, total, unit, **_):
        return (counted.append((total, unit)) or page for page in pages)

    monkeypatch.setattr("tqdm.tqdm", bar)
    monkeypatch.setattr(api, "is_watched", lambda: True)
    assert lstmnet.recognize(model, book, tmp_path / "a.txt", progress=True).lines == 4
    assert counted == [(3, " pages")] * 3
