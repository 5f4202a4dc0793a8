import numpy as np

import lstmnet
from tests.cli.running import run
from tests.lines.samples import crop, data, page, page_line, page_region, page_xml, texts, write


def test_the_pairs_are_the_lines_of_the_pages(tmp_path):
    body = page_region("r", page_line("a") + page_line("b", "") + page_line("c"))
    for book in ("one", "two"):
        page(tmp_path / "pages" / book, page_xml(body))
    result = lstmnet.cut(tmp_path / "pages", tmp_path / "lines")
    assert result.pairs == 4 and all("scan.xml#b: has no transcription" in each for each in result.skipped)
    lines = data(tmp_path / "lines")
    names = [line.files[0].relative_to(tmp_path / "lines").as_posix() for line in lines]
    assert names == [f"{book}/scan_000{number}.png" for book in ("one", "two") for number in (1, 3)]
    assert [line.text for line in lines] == list("acac")
    assert all(np.array_equal(line.image(), crop(line.text)) for line in lines)


def test_pages_of_one_name_keep_all_their_lines(tmp_path):
    pages = [page(tmp_path / book, page_xml()) for book in ("one", "two")]
    assert run("cut", *pages, "-o", tmp_path / "lines").status == 0
    assert sorted(texts(tmp_path / "lines")) == list("aabbcc")


def test_nothing_is_written_if_a_name_is_taken(tmp_path):
    taken = write(tmp_path / "lines" / "scan_0003.gt.txt", "corrected")
    outcome = run("cut", page(tmp_path / "pages", page_xml()), "-o", taken.parent)
    assert outcome.status == 1 and "holds ground truth" in outcome.err
    assert list(taken.parent.iterdir()) == [taken] and taken.read_text() == "corrected"


def test_pages_without_text_are_an_error(tmp_path):
    outcome = run(
        "cut", page(tmp_path, page_xml(page_region("r", page_line("a", "")))), "-o", tmp_path / "out"
    )
    assert outcome.status == 1 and "no transcribed line" in outcome.err
