"""Figures for each page, with given and with found lines, and folding."""

import json
from dataclasses import replace

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstmnet import InputError, Recognizer, evaluate, segmentation
from lstmnet.document import Page, page_xml
from lstmnet.evaluation.folding import folding
from tests.bar_pages import PAGE_SIZE, BarFinder, bar_page
from tests.bars import bar_model, write_pairs
from tests.cli.running import run
from tests.lines.samples import save, write

MODEL = Recognizer(bar_model())


def true_page(path, shown, marked=None, texts=None):
    """The image shows one text. Its file marks the lines of `marked`, with their own or other `texts`."""
    image, marked = save(path.with_suffix(".png"), bar_page(shown)), marked or shown
    rows = iter(filter(None, marked.split("\n")) if texts is None else texts)
    page = Page(str(image), PAGE_SIZE, BarFinder().find(bar_page(marked)))
    return write(
        path, page_xml.write(page.map_lines(lambda line: replace(line, text=next(rows))), path.parent)
    )


@pytest.fixture
def pages(tmp_path):
    true_page(tmp_path / "pages/a.xml", "abc\ncab\n\n<a>", texts=["abc", "ccb", "<a>"])
    true_page(tmp_path / "pages/b.xml", "abc\n\n12", marked="abc\ncc1")
    return tmp_path / "pages"


def test_each_page_has_its_figures(pages):
    figures = [
        (page["lines"], page["errors"], page["cer"]) for page in evaluate(MODEL, pages).to_json()["pages"]
    ]
    assert figures == [(3, 1, 1 / 9), (2, 3, 3 / 6)]


def test_found_lines_are_counted_and_whole_pages_scored(pages):
    figures = evaluate(MODEL, pages, finder=BarFinder()).to_json()
    expected = {"lines": 5, "found": 4, "missed": 1, "spurious": 1, "line_f1": 0.8, "exact_lines": 3}
    assert figures.items() >= expected.items()
    # "abc ccb <a>" was read as "abc cab <a>", and "abc cc1" as "abc 12".
    assert [(page["characters"], page["errors"]) for page in figures["pages"]] == [(11, 1), (7, 3)]


def test_lines_without_a_transcription_count_only_as_found(tmp_path):
    path = true_page(tmp_path / "a.xml", "abc\ncab", texts=["", "cab"])
    assert evaluate(MODEL, path, finder=BarFinder()).to_json().items() >= {"found": 2, "cer": 0}.items()
    true_page(path, "abc\ncab", texts=["", ""])
    assert evaluate(MODEL, path, finder=BarFinder()).to_json().items() >= {"found": 2, "cer": None}.items()


def test_a_missing_image_is_all_errors_and_a_line_image_is_not_scored(pages, tmp_path):
    (pages / "a.png").unlink()
    lines = write_pairs(tmp_path / "lines", ["abc"])
    figures = evaluate(MODEL, [pages / "a.xml", lines], finder=BarFinder()).to_json()
    assert figures.items() >= {"missed": 3, "cer": 1, "unreadable": 1, "untranscribed": 1}.items()
    with pytest.raises(InputError, match="no page has lines"):
        evaluate(MODEL, lines, finder=BarFinder())


def test_the_report_draws_the_lines_on_their_page(pages, tmp_path, monkeypatch):
    monkeypatch.setattr(segmentation, "load_finder", lambda path: BarFinder())
    MODEL.save(model := tmp_path / "model.safetensors")
    true_page(pages / "c.xml", "a1", texts=["<script>"])
    (pages / "c.png").unlink()
    outcome = run("eval", model, pages, "--find-lines", "--report", tmp_path / "report.html")
    assert "4  (2 missed, 1 spurious, F1 0.727)" in outcome.out and "Worst pages, of 3" in outcome.out
    report = lxml.html.fromstring((tmp_path / "report.html").read_bytes())
    drawn = [each.xpath("polygon/@class") for each in report.xpath("//*[@id='drawn']//svg")]
    assert drawn == [["missed", "found", "spurious"], ["found"] * 3]
    assert len(report.xpath("//*[@id='pages']/tr")) == 4 and not report.xpath("//script")


@pytest.mark.parametrize(
    ("kinds", "folded"),
    [
        ("", "Ça, c'eſt — ÉTÉ! क्ष"),
        ("case", "ça, c'eſt — été! क्ष"),
        ("punctuation", "Ça ceſt ÉTÉ क्ष"),
        (["diacritics"], "Ca, c'eſt — ETE! क्ष"),
        ("Diacritics, case,punctuation", "ca ceſt ete क्ष"),
    ],
)
def test_each_fold_removes_its_kind_of_difference(kinds, folded):
    assert folding(kinds)("Ça, c'eſt — ÉTÉ! क्ष") == folded


@given(st.text("aÉİ\u0301 .—ß"))
def test_folding_twice_changes_nothing_more(text):
    fold = folding("case,punctuation,diacritics")
    assert fold(fold(text)) == fold(text)


def test_eval_folds_both_sides(tmp_path):
    MODEL.save(model := tmp_path / "model.safetensors")
    lines = write_pairs(tmp_path / "lines", ["abc"], ["Àb.c"])
    errors = [
        json.loads(run("eval", model, lines, "--json", "--fold", kinds).out)["errors"]
        for kinds in ("case", "case,punctuation,diacritics")
    ]
    assert errors == [2, 0]
    assert "use case, diacritics or punctuation" in run("eval", model, lines, "--fold", "accents").err
