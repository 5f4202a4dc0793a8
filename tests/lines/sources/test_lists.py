import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lstmnet.lines.sources.lists.tables import table_rows
from tests.lines.samples import data, inputs, save, stripes, texts, write

EXPECTED = ['"Né," he said; so', "007"]
QUOTED = '"""Né,"" he said; so"'


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate("ab"):
        save(tmp_path / "img" / f"{name}.png", stripes(seed))
    return tmp_path


@pytest.mark.parametrize(
    "content",
    [
        'img/a.png\t"Né," he said; so\nimg/b.png\t007\n',
        f"img/a.png\t{QUOTED}\r\nimg/b.png\t007\r\n",
        f"\ufeffimage,text\r\nimg/a.png,{QUOTED}\r\n,\r\n\r\nimg/b.png,007,,\r\n",
        f'sep=;\nMy lines;\n\nBild;Inhalt\n"img/a.png";{QUOTED}\n"img/b.png";"007"',
        f"{QUOTED},img/a.png\r007,img/b.png\r",
        f"id, File, Notes, Transcription\n1, img/a.png, blot, {QUOTED}\n2, img/b.png, , 007\n",
        f",img/a.png,{QUOTED}\n,img/b.png,007\n",
        f"id,text\nimg/a,{QUOTED}\nimg/b,007\n",
        'img/a\t"Né," he said; so\nimg/b\t007\n',
        'filename,words\r\nimg/a.png,"Né," he said; so\r\nimg/b.png,007\r\n',
        f"filename,words\nimg/a.png,{QUOTED}\nimg/b.png,007\n",
        'img/a.png "Né," he said; so\nimg/b.png 007\n',
        '# Lines, with texts\nfile text\n\nimg/a.png "Né," he said; so\n# img/c.png x\nimg/b.png  007 \n',
        f"IMG\\A.PNG,{QUOTED}\n.\\img\\b.png,007\n",
    ],
)
def test_ways_of_saving_a_list(content, folder):
    path = write(folder / "list.csv", content)
    assert texts(path) == EXPECTED
    for lines in data(path), inputs(path):
        assert_array_equal([line.image() for line in lines], [stripes(0), stripes(1)])


def test_quotes_that_no_spreadsheet_would_write_are_text(folder):
    assert texts(write(folder / "a.tsv", 'img/a.png\t"Yes"\nimg/b.png\tno\n')) == ['"Yes"', "no"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("img/a.png,one\nimg/b.png,two, three", "has 3 cells, not 2"),
        ("img/a.png,one, two", "calls the column of transcriptions 'text'"),
        ('img/a.png,"one\nimg/b.png,two', "not valid CSV"),
        ('img/a.png,"one\nimg/b.png,two"', "several lines"),
        ("img/a.pgn,one\nimg/b.png,two", "'img/a.pgn' was not found"),
        ("img/a.png,one\n,two", "names no image"),
        ("x,one\ny,two", "names no image file"),
        ("img/a.png,one,\nimg/b.png,two", "ends in ','"),
        ("image,text\nimg/a.png,one,3\nimg/b.png,two,4", "has 3 cells, not 2"),
        ("img/a.png,a.gt.txt\nimg/b.png,b.gt.txt", "'a.gt.txt' where a text should be"),
        ('img/a.png\t[{"transcription": "one"}]', "where a text should be"),
        ("img/1_Lube_454.jpg 454", "where a text should be"),
        ("img/a.png 1 2 3\nimg/b.png 4 5", "a space after every character"),
        ("a o n e @ t w o\nb a @ b", "'@' in most texts"),
        ("a o <unk> <space> e", "the symbol <unk>"),
        ("img/a.png,é".encode("cp1252"), "not UTF-8"),
    ],
)
def test_doubtful_lists_are_reported(content, cause, folder):
    assert any(cause in (line.problem or "") for line in data(write(folder / "a.csv", content)))


@given(
    st.lists(st.text("ab \"',;\t|é", min_size=1, max_size=8), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_comes_back(written, delimiter, quoting):
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter, quoting=quoting).writerows(["a.png", text] for text in written)
    texts = [text.strip() for text in written]
    expected = texts if any(texts) else [None] * len(texts)  # Without any text, it only lists images.
    assert [row.text for row in table_rows(content.getvalue(), delimiter).rows] == expected


def images(lines):
    """Which of `stripes` each line shows."""
    return [next(n for n in range(9) if (line.image() == stripes(n)).all()) for line in lines]


@pytest.mark.parametrize(
    ("header", "written"),
    [
        ("filename,words", ["one, two, three", "four,"]),
        ("filename,words", ["1,000", "2,000"]),
        ("filename,words", ['"Yes"', 'he said, "no']),
        ("filename,words", ['"Yes"', "no"]),
        ("image,text", ["one", "two, three"]),
    ],
)
def test_bare_commas_below_a_header_of_two_cells_are_text(header, written, folder):
    content = f"{header}\nimg/a.png,{written[0]}\nimg/b.png,{written[1]}\n"
    assert texts(write(folder / "labels.csv", content)) == written


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("tr.txt", "a A <space> c a t ,\nb 1 2\n", ["A cat,", "12"]),
        ("tr.txt", "a c a t\nb d o g\n", ["cat", "dog"]),
        ("tr.txt", "a\tch a t <space> |\nb\tx\n", ["chat |", "x"]),
        ("tr.txt", "a.png a <space> b\nb.png c\n", ["a b", "c"]),
        ("tr_text.txt", "a A cat, a b\nb 1 2\n", ["A cat, a b", "1 2"]),
        ("tr_text.txt", "a see index.xml\nb one\na two\n", ["see index.xml", "one", "two"]),
        ("labels.txt", "a.png 中 文\nb.png 字 字\n", ["中 文", "字 字"]),
        (
            "labels.txt",
            "a.png , and so\nb.png b.png, or a.png\na.png x\n",
            [", and so", "b.png, or a.png", "x"],
        ),
        ("labels.txt", "a.png use the <space> key\nb.png a b\n", ["use the <space> key", "a b"]),
        ("labels.txt", "a.png\nb.png one\n", ["", "one"]),
    ],
)
def test_lists_with_spaces(name, content, expected, folder):
    lines = data(write(folder / name, content))
    assert [line.problem or line.text for line in lines] == expected
    assert images(lines[:2]) == images(inputs(folder / name)[:2]) == [0, 1]


def test_pylaias_names_start_in_its_folder_of_images(tmp_path):
    for seed, part in enumerate(["train", "val"]):
        save(tmp_path / "images" / part / "im.1.jpg.png", stripes(seed))
    assert images(data(write(tmp_path / "val.txt", "val/im.1.jpg.png a <space> b\n"))) == [1]
    save(tmp_path / "images/val/im.2.png", stripes(2))
    assert images(inputs(write(tmp_path / "val_ids.txt", "val/im.2\n"))) == [2]


@pytest.mark.parametrize("place", ["", "ascii"])
def test_iam(place, tmp_path):
    files = [
        "lines/a01/a01-0u/a01-0u-00",
        "words/a01/a01-0u/a01-0u-00-00",
        "sentences/a01/a01-0u/a01-0u-s00-00",
    ]
    for seed, name in enumerate(files):
        save(tmp_path / f"{name}.png", stripes(seed))
    rows = {
        "lines": ["a01-0u-00 ok 154 19 4 7 16 89 Two|M Ps|,", "a01-0u-00 err 154 19 4 7 16 89 1960"],
        "words": ["a01-0u-00-00 ok 154 -1 -1 -1 -1 CD 12", "a01-0u-00-00 ok 154 1 4 7 2 5 NPTS M Ps"],
        "sentences": ["a01-0u-s00-00 0 ok 154 19 4 7 16 89 M Ps|go", "a01-0u-s00-00 1 err 154 1 4 7 1 8 ."],
    }
    expected = [["Two M Ps ,", "1960"], ["12", "M Ps"], ["M Ps go", "."]]
    for seed, (kind, content) in enumerate(rows.items()):
        path = write(tmp_path / place / f"{kind}.txt", "#--- a01-0u.png, x ---#\n#\n" + "\n".join(content))
        assert texts(path) == expected[seed]
        assert images(data(path)) == [seed, seed]
    path = write(tmp_path / place / "words.txt", "a01-0u-00-00 err 154 4 7 2 5 AT A")
    assert "badly cut out" in texts(path)[0]
    assert images(inputs(path)) == [1]


@pytest.mark.parametrize(
    "record",
    [
        lambda name, text: {"file_name": name, "text": text},
        lambda name, text: {"id": 3, "Transcription": text, "filename": name, "writer": "x"},
        lambda name, text: {"image": {"bytes": None, "path": name}, "label": text},
        lambda name, text: {"Bild": name, "Inhalt": text},
        lambda name, text: {"id": name.removesuffix(".png"), "text": text},
    ],
)
def test_json(record, folder):
    written = ["see b.png", 'é\u2028"x']
    records = [record(f"img/{stem}.png", text) for stem, text in zip("ab", written, strict=True)]
    by_line = "\r\n\r\n".join(json.dumps(each, ensure_ascii=False) for each in records)
    for path in (
        write(folder / "metadata.jsonl", by_line),
        write(folder / "a.json", json.dumps(records, indent=1)),
    ):
        assert texts(path) == written
        assert images(data(path)) == [0, 1]


def test_json_that_maps_names_to_texts_keeps_numbers_as_written(folder):
    assert texts(write(folder / "labels.json", '{"a.png": "x", "b.png": 1.50}')) == ["x", "1.50"]


@pytest.mark.parametrize("name", ["x\0/b.png", "x\ud800/b.png"])
def test_a_json_name_that_no_file_can_have_is_refused(name, folder):
    [line] = inputs(write(folder / "a.json", json.dumps([name])))
    assert "names no image" in line.problem


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ('{"file_name": "b.png", "text": "cut', "is not a JSON object"),
        ('{"file_name": "b.png", "text": null}', "has no transcription"),
        ('{"file_name": "b.png", "text": ["a"]}', "not plain text"),
        ('{"file_name": "b.png", "text": "\\ud800"}', "not plain text"),
        ('{"file_name": "b.png", "text": "a\\nb"}', "several lines"),
        ('{"source": "b.png", "text": "a", "characters": [{"text": "a"}]}', "nobody has edited"),
        ('{"text": "a"}', "names no image"),
        pytest.param("[" * 100_000, "is not a JSON object", id="deep"),
    ],
)
def test_a_bad_json_row_is_reported_alone(record, cause, folder):
    good, bad = data(write(folder / "a.jsonl", '{"file_name": "a.png", "text": "one"}\n' + record))
    assert (good.text, good.problem) == ("one", None)
    assert bad.source.endswith("a.jsonl:2")
    assert cause in bad.problem


@pytest.mark.parametrize("content", ['{"image": "a.png", "de": "x", "en": "y"}', "image,de,en\na.png,x,y"])
def test_it_is_not_guessed_which_of_two_texts_is_meant(content, folder):
    path = write(folder / "a.txt", content)
    [problem] = texts(path)
    assert "'text'" in problem
    assert images(inputs(path)) == [0]


def test_doubled_quotes_among_bare_commas_come_from_a_spreadsheet(folder):
    path = write(folder / "labels.csv", f"filename,words\nimg/a.png,{QUOTED}\nimg/b.png,one, two\n")
    assert texts(path) == [EXPECTED[0], "one, two"]
