import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from lstmnet.decoding import Decoder
from lstmnet.ground_truth.edition import Edition, folded
from lstmnet.ground_truth.placing import place
from lstmnet.ground_truth.verdicts import Aligner, Unsure
from lstmnet.lines.alphabet import Alphabet
from tests.ground_truth.imagined import evidence, misread, prose

PAGE = [
    "the first of these lines is a simple",
    "one, and the second is more com-",
    "plicated than any before it.",
]
RUNNING = "the first of these lines is a simple one, and the second is more complicated than any before it."


def aligned(shown, text, **options):
    return Aligner(Edition(text), **options).page([evidence(line) for line in shown])


@pytest.mark.parametrize(
    "text",
    [
        RUNNING,
        "\r\n".join(PAGE),
        RUNNING.replace(" ", "\n"),
        RUNNING.replace("second", "sec-\nond")
        .replace("simple", "sim\u00adple")
        .replace(" of ", "\u00a0of\t "),
        RUNNING.replace("second", "sec\u00ad\r\nond"),
    ],
)
def test_the_editions_line_breaks_do_not_matter(text):
    assert aligned(PAGE, text) == PAGE


def test_a_words_own_hyphen_stays_where_the_edition_breaks_it():
    assert aligned(["a well-known line of text"], "a well-\nknown line of text") == [
        "a well-known line of text"
    ]


def test_the_hyphen_is_the_one_read_or_the_one_given():
    marked = [line.replace("-", "¬") for line in PAGE]
    assert aligned(marked, RUNNING) == aligned(PAGE, RUNNING, hyphen="¬") == marked


def test_a_script_without_spaces_is_split_without_hyphens():
    lines = [line.replace(" ", "") for line in prose(6)]
    assert aligned(lines, "".join(lines)) == lines


def test_right_to_left_lines_get_their_text_in_logical_order():
    lines = prose(4, letters="אבגדהוזחטכלמנ")
    decoder = Decoder(Alphabet.from_texts(lines))
    shown = [evidence(line[::-1], decoder=decoder) for line in lines]
    assert Aligner(Edition(" ".join(lines))).page(shown) == lines


def test_a_word_is_split_between_pages():
    aligner = Aligner(Edition(RUNNING))
    assert [each for page in (PAGE[:2], PAGE[2:]) for each in aligner.page(list(map(evidence, page)))] == PAGE


@pytest.mark.parametrize("seed", range(3))
def test_misread_lines_are_found_in_a_book_that_lacks_some_and_has_others(seed):
    rng, lines = random.Random(seed), prose(70, seed)
    missing = set(rng.sample(range(70), 7))
    kept = [line for number, line in enumerate(lines) if number not in missing]
    book = [*prose(500, 10), *kept[40:], *prose(200, 11), *kept[:20], *prose(5, 12), *kept[20:40]]
    found = Aligner(Edition(" ".join(book))).page([evidence(line, misread(line, 0.2, rng)) for line in lines])
    assert found == [Unsure.NOT_FOUND if number in missing else line for number, line in enumerate(lines)]


def test_a_line_does_not_take_the_text_of_one_that_it_resembles():
    lines = ["paid to the baker on 12 May, 40 francs", *prose(2), "paid to the baker on 19 May, 45 francs"]
    assert aligned(lines, " ".join(lines[:3]), edition_spelling=True) == [*lines[:3], Unsure.NOT_FOUND]


def test_unreadable_and_empty_lines_leave_the_others_alone():
    lines = [evidence(PAGE[0]), None, evidence(""), *map(evidence, PAGE[1:])]
    assert Aligner(Edition(RUNNING)).page(lines) == [PAGE[0], Unsure.UNREADABLE, Unsure.NOT_FOUND, *PAGE[1:]]
    assert Aligner(Edition(RUNNING)).page([]) == []
    assert aligned(PAGE, "") == [Unsure.NOT_FOUND] * 3


def test_an_end_that_the_image_leaves_open_is_not_guessed():
    lines = [
        evidence("here is one line of text a", doubt=1e-4),
        evidence("a and here is the next", doubt=1e-4),
    ]
    assert (
        Aligner(Edition("here is one line of text a and here is the next")).page(lines)
        == [Unsure.UNCLEAR_ENDS] * 2
    )


def test_the_pages_letter_forms_come_back_and_other_spellings_are_left_out():
    page = ["les Roys ſont ſages & iuſtes", "il eſtoit vne fois un homme", "qui n'auoit pas de maiſon"]
    text = "les rois sont sages et justes il était une fois un homme qui n’avait pas de maison"
    assert aligned(page, text) == [page[0], Unsure.DIFFERS, Unsure.DIFFERS]
    assert aligned(page, text.replace("avait", "avoit"))[2] == "qui n’auoit pas de maiſon"
    assert " ".join(aligned(page, text, edition_spelling=True)) == text


def test_a_weak_objection_counts_when_it_recurs():
    lines = [f"{line} avoit {line[:4]}" for line in prose(4, letters="bcdefgh")]
    for count, expected in ((1, [lines[0].replace("oit", "ait")]), (4, [Unsure.DIFFERS] * 4)):
        shown = [evidence(line.replace("oit", "ait"), line) for line in lines[:count]]
        for each in shown:  # As if the image were a little surer.
            each.log_probability = lambda text, old=each.log_probability: old(text) + 1.5 * ("oit" in text)
        assert Aligner(Edition(" ".join(lines[:count]).replace("oit", "ait"))).page(shown) == expected


@given(st.text("ab c", min_size=1, max_size=12), st.text("ab c", max_size=40))
def test_a_spans_edits_are_its_edit_distance(reading, text):
    edition = Edition(text)
    if span := place([reading], edition)[0]:
        assert span.edits == Levenshtein.distance(folded(edition.text[span.start : span.end]), reading + " ")


@given(st.text("a -\n\r\0\x85\u00ad\u0301\u2028İß한ש😀", max_size=30))
def test_any_text_keeps_its_positions_and_can_be_aligned(text):
    edition = Edition(f"{PAGE[0]}{text} {PAGE[1]}")
    assert len(edition.codes) == len(edition.text)
    assert all("\n" not in each for each in aligned(PAGE, edition.text) if isinstance(each, str))


def test_the_stretch_searched_does_not_grow_with_the_edition():
    lines = prose(20)
    edition = Edition(" ".join([*prose(5000, 1), *lines, *prose(5000, 2)]))
    positions, start = edition.likely_positions(lines, 0), edition.text.index(lines[0])
    assert len(positions) < 2000 and np.isin(range(start, start + len(" ".join(lines))), positions).all()
