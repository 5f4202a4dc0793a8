import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lstmnet.correcting.session import ConflictError, Session
from lstmnet.document import files
from lstmnet.errors import InputError
from lstmnet.storage import normalized
from tests.bar_pages import LEADING, bar_page
from tests.bars import bar_image, write_pairs
from tests.correcting.folders import TEXTS, confirm, ground_truth, shown, write_page, write_scan
from tests.document.schemas import assert_valid
from tests.lines import samples
from tests.pdfs import scanned_pdf

OPEN = [("open", text) for text in TEXTS]


def write_lines(folder):
    for number, text in enumerate(TEXTS):
        samples.save(folder / f"{number + 9}.png", bar_image(text))


def write_empty_page(folder):
    write_scan(folder)
    samples.write(folder / "scan.xml", samples.page_xml("", size=(1280, 1400)))


KINDS = {
    "page": write_page,
    "alto": lambda folder: write_page(folder, format="alto"),
    "read page": lambda folder: write_page(folder, stored=["x", "y", "z"], unchecked=True),
    "read alto": lambda folder: write_page(folder, format="alto", stored=["x", "y", "z"], unchecked=True),
    "scan": write_scan,
    "page without lines": write_empty_page,
    "pdf": lambda folder: scanned_pdf(folder / "scan.pdf", bar_page("\n".join(TEXTS)), bar_page("a")),
    "lines": write_lines,
}


@pytest.mark.parametrize("kind", KINDS)
def test_only_confirmed_lines_become_ground_truth_and_a_new_sitting_goes_on(kind, folder, start):
    KINDS[kind](folder)
    session = start()
    assert shown(session) == OPEN
    confirm(session, 1, " c&b <ſ> ")
    last = confirm(session, 2, "")
    assert ground_truth(folder) == ["c&b <ſ>"]

    session = start(None)
    assert shown(session) == [OPEN[0], ("confirmed", "c&b <ſ>"), ("no text", "")]
    assert session.last_place() == (0, last.key)
    assert "".join(session.text(with_readings=False)) == "c&b <ſ>\n\n"
    assert "".join(session.text(with_readings=True)).startswith("abc\nc&b <ſ>\n\n")


@pytest.mark.parametrize("kind", KINDS)
def test_a_confirmation_can_be_taken_back(kind, folder, start):
    KINDS[kind](folder)
    session = start()
    before = session.view(0).lines[0]
    confirm(session, 0)
    after = confirm(session, 0, before.text, confirmed=False)
    assert (after.version, shown(start()), ground_truth(folder)) == (before.version, OPEN, [])


@pytest.mark.parametrize("kind", KINDS)
def test_a_stale_line_is_refused_but_its_neighbours_are_saved(kind, folder, start):
    KINDS[kind](folder)
    session = start()
    first, second, _ = session.view(0).lines
    session.save(0, first.key, first.version, "newer")
    with pytest.raises(ConflictError) as refusal:
        session.save(0, first.key, first.version, "older")
    assert refusal.value.current.text == "newer"
    session.save(0, second.key, second.version, "second")
    assert sorted(ground_truth(folder)) == ["newer", "second"]


def test_an_outside_edit_is_kept(folder, start):
    path = write_page(folder, stored=["one", "two"])
    session = start()
    first, _, third = session.view(0).lines
    path.write_text(path.read_text().replace("one", "eno"))
    session.save(0, third.key, third.version, "three")
    with pytest.raises(ConflictError):
        session.save(0, first.key, first.version, "one!")
    assert ground_truth(folder) == ["eno", "two", "three"]


def test_a_file_that_another_program_gives_a_scan_is_not_replaced(folder, start):
    write_scan(folder)
    session = start()
    line = session.view(0).lines[0]
    write_page(folder, stored=["typed elsewhere"])
    with pytest.raises(ConflictError):
        session.save(0, line.key, line.version, "here")
    assert shown(session)[0] == ("confirmed", "typed elsewhere")


def test_other_xml_of_the_same_name_stays(folder, start):
    write_scan(folder)
    edition = samples.write(folder / "scan.xml", "<TEI/>")
    confirm(start(), 0)
    assert (edition.read_text(), ground_truth(folder), len(start().sheets)) == ("<TEI/>", ["abc"], 1)


def test_a_correction_counts_where_page_and_alto_describe_the_same_page(folder, start):
    write_page(folder, format="alto", stored=TEXTS).rename(folder / "scan.alto.xml")
    write_page(folder, stored=TEXTS)
    for path in folder.glob("*.xml"):
        path.write_text(re.sub("Written by[^;]*;", "", path.read_text()))
    confirm(start(), 0, "corrected")
    assert ground_truth(folder)[0] == shown(start())[0][1] == "corrected"


def test_confirming_one_line_of_another_engine_leaves_the_others_unchecked(folder, start):
    lines = [samples.page_line(name, samples.equiv(name, 'conf="0.8"')) for name in "abc"]
    samples.page(folder, samples.page_xml(samples.page_region("r", "".join(lines))))
    confirm(start(), 1, "b")
    assert ground_truth(folder) == ["b"]


def test_a_partly_typed_line_is_confirmed_as_it_stands(folder, start):
    box = samples.coords(*samples.BOXES["a"])
    words = f'<Word id="v">{box}{samples.equiv("half")}</Word><Word id="w">{box}</Word>'
    samples.page(folder, samples.page_xml(samples.page_region("r", samples.page_line("a", words))))
    assert confirm(start(), 0, "half").state == "confirmed"


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "lines"])
def test_a_drawn_line_takes_its_place_and_can_be_erased(kind, folder, start):
    KINDS[kind](folder)
    session = start()
    confirm(session, 2)
    key = session.draw(0, (30, 1.2 * LEADING, 110, 1.9 * LEADING))
    lines = session.view(0).lines
    assert ([line.key for line in lines].index(key), lines[2].guess.text) == (2, "cab")
    assert ground_truth(folder) == [TEXTS[2]]
    session.erase(0, key, lines[2].version)
    assert shown(session) == [*OPEN[:2], ("confirmed", TEXTS[2])]


@pytest.mark.parametrize("kind", ["read page", "read alto", "scan", "page without lines"])
def test_changed_files_follow_their_schema(kind, folder, start, corpora):
    KINDS[kind](folder)
    session = start()
    session.draw(0, (30, 400, 110, 450))
    session.draw(0, (500, 0, 600, 50))  # In no column.
    for place in range(5):
        confirm(session, place, "a b")
    assert_valid(folder / "scan.xml", corpora)
    assert ground_truth(folder) == 5 * ["a b"]


def test_a_drawn_line_is_numbered_among_those_of_transkribus(folder, start):
    lines = [
        samples.page_line(name, None, f'custom="readingOrder {{index:{i};}}"') for i, name in enumerate("abc")
    ]
    path = samples.page(folder, samples.page_xml(samples.page_region("r", "".join(reversed(lines)))))
    start().draw(0, (10, 50, 200, 66))
    assert [line.text for line in files.read(str(path)).lines] == ["a", "", "b", "c"]
    assert sorted(re.findall(r"index:(\d)", path.read_text())) == list("0123")


@pytest.mark.parametrize("kind", ["page", "alto", "lines"])
def test_any_text_is_stored_as_typed_or_refused(kind, folder, start):
    KINDS[kind](folder)
    session = start()

    @settings(max_examples=15, suppress_health_check=list(HealthCheck))
    @given(
        st.text(st.characters(categories=["L", "M", "N", "P", "S"]) | st.sampled_from("<>&\"' "), min_size=1)
    )
    def check(text):
        assert confirm(session, 0, f"a{text}").text == normalized(f"a{text}") == ground_truth(folder)[0]

    check()
    assert confirm(session, 0, "a\r\n b\tc").text == "a b c"
    for text in "a\0", "a\ud800":
        with pytest.raises(InputError, match="control character"):
            confirm(session, 0, text)


def test_sheets_come_in_natural_order_and_only_the_one_asked_for_is_searched(folder, start, finder):
    for name in "p10", "p2":
        write_scan(folder, name)
    samples.write(folder / "p2.gt.txt", 30 * "A whole page.\n")
    write_page(folder, "p3")
    scanned_pdf(folder / "q.pdf", bar_page("a"), bar_page("b"))
    write_pairs(folder / "lines", 51 * ["a"])
    confirm(start(), 0, sheet=4)
    session = start()
    session.survey()
    pages = ["p2.png", "p3.png", "p10.png", "q.pdf#1", "q.pdf#2"]
    assert [each.name for each in session.sheets] == [*pages, "lines/0000.png to 0049.png", "lines/0050.png"]
    assert (len(finder.calls), session.progress.confirmed) == (1, 52)


def test_the_error_rate_counts_first_readings_only(folder, start):
    write_page(folder, texts=6 * ["abca"], stored=["typed before"])
    session = start()
    confirm(session, 0, "typed again")
    for place in range(1, 6):
        confirm(session, place, "abcb" if place < 3 else None)
    assert session.journal.error_rates()[0] == 2 / 20
    confirm(session, 1, "abca")
    with (folder / "lstmnet-correct" / "journal.jsonl").open("a") as journal:
        journal.write('\n{"sheet": "cut sh')
    assert start().journal.error_rates()[0] == 1 / 20


def test_nothing_outside_the_folder_is_shown_or_written(folder, start, tmp_path):
    secret = write_page(tmp_path, "secret", stored=["private"])
    (folder / "a.xml").write_text(secret.read_text().replace("secret.png", "../secret.png"))
    (folder / "b.png").symlink_to(write_scan(tmp_path, "other"))
    samples.save(folder / "line.png", bar_image("a"))
    (folder / "line.gt.txt").symlink_to(outside := samples.write(tmp_path / "notes.txt", "private"))
    session = start()
    assert all("lies outside letters" in session.view(number).problem for number in (0, 1))
    with pytest.raises(InputError, match="lies outside"):
        confirm(session, 0, "new", sheet=2)
    assert (list(session.text(with_readings=False)), outside.read_text()) == ([], "private")


def test_what_cannot_be_corrected_says_why(folder, start):
    samples.write(folder / "a.png", "no image")
    samples.write(folder / "b.xml", samples.page_xml(image="gone.png"))
    samples.page(folder, samples.hocr(), "scan.hocr")
    samples.pair(folder, "two", "one\ntwo")
    session = start()
    problems = [session.view(number).problem for number in range(3)]
    assert all(map(str.__contains__, problems, ["not an image", "gone.png was not found", "is hOCR"]))
    with pytest.raises(InputError, match="has 2 lines of text"):
        confirm(session, 0, "one", sheet=3)


def test_a_folder_must_hold_something_and_is_opened_once(folder, start, model):
    with pytest.raises(InputError, match="holds nothing to correct"):
        start()
    with pytest.raises(InputError, match="does not exist"):
        Session(folder / "missing", model)
    write_page(folder)
    start()
    with pytest.raises(InputError, match="is open in another"):
        Session(folder, model)


def test_suspects_are_found_wherever_audit_ran_and_stay_settled(folder, start, tmp_path):
    write_page(folder, stored=["abc", "cab 11", "changed"])
    write_pairs(folder / "lines", ["ab"], ["aa"])
    rows = [
        ("elsewhere\\letters\\Lines\\0000.png", "aa", "ab"),
        (f"{folder}/scan.xml#line_2", "cab 11", "cab 12"),
        ("scan.xml#line_3", "b2a2", "b2a1"),
        ("other.png", "a", "b"),
    ]
    text = "\r\n".join(
        json.dumps(dict(zip(("source", "text", "suggestion"), row, strict=True))) for row in rows
    )
    suspects = samples.write(tmp_path / "suspects.jsonl", f"\ufeff{text}\r\n\r\n")
    session = start(suspects=suspects)
    assert [each.sheet for each in session.suspects] == [1, 0, 0]
    assert [line.suggestion for line in session.view(0).lines] == [None, "cab 12", None]
    confirm(session, 1, "cab 11")
    session = start(suspects=suspects)
    assert [session.view(1).lines[0].suggestion, session.view(0).lines[1].suggestion] == ["ab", None]

    with pytest.raises(InputError, match=r"suspects\.jsonl:1: is no object"):
        start(suspects=samples.write(suspects, "[1]"))
