import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstmnet import InputError, Reading, Recognizer, evaluate
from lstmnet.evaluation import Comparison, Evaluation, evaluate_prepared
from lstmnet.evaluation.scores import differences, visible
from lstmnet.threads import Threads
from tests.bars import bar_image, bar_model, random_texts, write_pairs

texts = st.text("ab é", max_size=8).map(str.strip)


def scored(*pairs):
    return Evaluation([Comparison.of(truth, Reading("", text)) for truth, text in pairs])


@functools.cache
def distance(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0]))


@given(st.lists(st.tuples(texts.filter(bool), texts), min_size=1, max_size=4))
def test_rates_are_total_distance_over_total_length(pairs):
    evaluation = scored(*pairs)
    words = [(tuple(truth.split()), tuple(text.split())) for truth, text in pairs]
    for rate, units in ((evaluation.cer, pairs), (evaluation.wer, words)):
        assert rate == sum(distance(*pair) for pair in units) / sum(len(truth) for truth, _ in units)
    assert evaluation.cer_interval[0] <= evaluation.cer < evaluation.cer_interval[1]


@given(texts, texts)
def test_differences_make_up_both_texts(truth, text):
    runs = list(differences(truth, text))
    assert ["".join(run[side] for run in runs) for side in (1, 2)] == [truth, text]
    assert all(agree == (expected == read) for agree, expected, read in runs)


def test_composition_and_outer_spaces_are_no_errors():
    evaluation = scored((" e\u0301te\u0301\n", "été "))
    assert (evaluation.cer, evaluation.characters) == (0, 3)


def test_confusions_and_recall():
    evaluation = scored(("burn", "bum"), ("turn", "tum"), ("a b", "ab"), ("wxyz", "WXYZ"))
    assert evaluation.confusions == {("rn", "m"): 2, (" ", ""): 1} | {(c, c.upper()): 1 for c in "wxyz"}
    assert (evaluation.recall["u"], evaluation.recall["n"], evaluation.recall[" "]) == (
        (2, 2),
        (0, 2),
        (0, 1),
    )


@pytest.mark.parametrize("shape", [100, 0.3], ids=["even", "clustered"])
def test_the_interval_covers_the_true_rate(shape):
    random, rate, covered = np.random.default_rng(0), 0.02, 0
    for _ in range(300):
        lengths = random.integers(10, 80, 200)
        errors = random.poisson(lengths * random.gamma(shape, rate / shape, 200))
        lines = [
            Comparison("x" * n, "", e, 0) for n, e in zip(lengths.tolist(), errors.tolist(), strict=True)
        ]
        low, high = Evaluation(lines).cer_interval
        covered += low <= rate <= high
    assert 0.92 <= covered / 300 <= 0.985


def test_no_errors_is_no_certainty():
    assert scored(("a" * 100, "a" * 100)).cer_interval == pytest.approx((0, 0.0384), abs=1e-4)


def test_what_would_not_show_gets_a_sign():
    assert [visible(text) for text in ("", "a b", "\u0301", "\x1b")] == ["∅", "a␣b", "◌\u0301", "<U+001B>"]


def test_unreadable_and_unencodable_lines_count_as_errors(tmp_path):
    write_pairs(tmp_path, ["abc", "abc", "abc", "abc", "abc", ""], ["abc", "aßc", "abcab", "", "-", ""])
    (tmp_path / "0002.png").write_bytes(b"not an image")
    (tmp_path / "0004.gt.txt").unlink()
    figures = evaluate(Recognizer(bar_model()), tmp_path).to_json()
    expected = {"lines": 4, "characters": 11, "errors": 6, "unreadable": 1, "untranscribed": 2}
    assert figures.items() >= expected.items()


def test_a_transcription_without_its_image_counts_as_errors(tmp_path):
    (write_pairs(tmp_path, ["ab", "abc"]) / "0001.png").unlink()
    assert evaluate(Recognizer(bar_model()), tmp_path).cer == 3 / 5


def test_nothing_to_compare_with_is_no_perfect_score(tmp_path):
    with pytest.raises(InputError, match="transcription"):
        evaluate(Recognizer(bar_model()), write_pairs(tmp_path, ["ab"], [""]))


def test_validation_and_evaluation_agree(tmp_path):
    model, drawn, truths = Recognizer(bar_model()), random_texts(30), random_texts(30, seed=1)
    model.save(tmp_path / "model.safetensors")
    from_files = evaluate(str(tmp_path / "model.safetensors"), [write_pairs(tmp_path, drawn, truths)])
    prepared = [model.parts.preprocessing.prepare(bar_image(text)) for text in drawn]
    with Threads(2) as threads:
        assert evaluate_prepared(model, prepared, truths, threads).to_json() == from_files.to_json()
    assert from_files.cer == scored(*zip(truths, drawn, strict=True)).cer > 0
