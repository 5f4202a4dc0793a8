import json
import os

import numpy as np
import pytest
from PIL import Image

from lstmnet import Recognizer, load
from tests.bars import SCRIPT, bar_model, random_texts, write_pairs
from tests.cli.running import run
from tests.launching import launch

TEXTS = ["abc", "1 2", "<a>"]


@pytest.fixture
def model(tmp_path):
    Recognizer(bar_model()).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.fixture
def data(tmp_path):
    return write_pairs(tmp_path / "data", TEXTS)


def assert_refused(outcome, cause):
    [message] = outcome.err.splitlines()
    assert (outcome.status, outcome.out) == (1, "")
    assert cause in message


def test_recognize_prints_a_line_for_each_line(model, data):
    outcome = run("recognize", model, data, data / "0000.png")
    assert (outcome.status, outcome.out.splitlines()) == (0, [*TEXTS, "abc"])


def test_recognize_writes_json(model, data, tmp_path):
    assert run("recognize", model, data, "--format", "json", "-o", tmp_path / "out.jsonl").out == ""
    first, *_ = map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines())
    assert first.keys() == {"source", "text", "confidence", "characters", "words"}
    assert (first["source"], first["text"]) == (str(data / "0000.png"), "abc")


def test_recognize_goes_on_past_an_unreadable_file(model, data):
    (data / "0001.png").write_bytes(b"\x89PNG")
    outcome = run("recognize", model, data)
    assert (outcome.status, outcome.out.splitlines()) == (1, ["abc", "", "<a>"])
    assert "0001.png" in outcome.err and "1 of 3" in outcome.err


def test_decoding_options_reach_both_commands(model, data, tmp_path):
    (tmp_path / "words.txt").write_text("abb\n")
    Recognizer(bar_model(SCRIPT.replace("b", "x"))).save(tmp_path / "mistaken.safetensors")
    line = data / "0000.png"
    assert run("recognize", model, line, "--greedy", "--allow", "ac").out == "ac\n"
    assert run("recognize", model, line, "--pattern", "ab1").out == "ab1\n"
    assert run("recognize", model, line, "--words", tmp_path / "words.txt").out == "abb\n"
    assert (
        run("recognize", tmp_path / "mistaken.safetensors", line, "--with", model, "--with", model).out
        == "abc\n"
    )
    assert json.loads(run("eval", model, line, "--allow", "ac", "--json").out)["cer"] == 1 / 3


def test_eval_prints_rates_and_confusions(model, data, tmp_path):
    (data / "0000.gt.txt").write_text("a1c")
    figures = json.loads(run("eval", model, data, "--json").out)
    assert figures.items() >= {"lines": 3, "characters": 9, "cer": 1 / 9, "wer": 1 / 4}.items()
    outcome = run("eval", model, data, "--report", tmp_path / "new" / "report.html")
    assert outcome.status == 0 and "11.11%" in outcome.out and "1 → b" in outcome.out
    assert "11.11%" in (tmp_path / "new" / "report.html").read_text("utf-8")


def test_convert_quantizes_and_adds_words(model, data, tmp_path):
    (tmp_path / "words.txt").write_text("abc\ncab\n")
    out = tmp_path / "small.SAFETENSORS"
    assert run("convert", model, out, "--int8", "--words", tmp_path / "words.txt").status == 0
    parts = load(out).parts
    assert parts.network.is_int8 and parts.language.dictionaries.words is not None
    assert run("recognize", out, data).out.splitlines() == TEXTS


def test_a_model_survives_the_way_through_traineddata(model, data, tmp_path):
    assert run("convert", model, tmp_path / "bars.traineddata").status == 0
    assert run("convert", tmp_path / "bars.traineddata", tmp_path / "back.safetensors").status == 0
    assert load(tmp_path / "back.safetensors").parts.network.spec.startswith("[1,40,0,1 Mp1,4 S40,1")


def test_no_command_replaces_an_input(model, data, tmp_path):
    os.link(model, tmp_path / "alias.safetensors")
    line = data / "0000.png"
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert_refused(run("convert", model, tmp_path / "alias.safetensors", "--int8"), "also an input")
    assert_refused(run("info", model, "--trace", line, "-o", line), "also an input")
    assert_refused(run("eval", model, data, "--report", data / "0000.gt.txt"), ".html")
    assert_refused(run("recognize", model, data, "-o", model), "model.safetensors")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_bad_input_gets_one_line(model, data, tmp_path):
    assert_refused(run("recognize", tmp_path / "gone.safetensors", data), "no such file")
    assert_refused(run("recognize", data, model), "is a folder")
    assert_refused(run("info", data / "0000.png"), "0000.png")
    assert_refused(run("eval", model, tmp_path / "gone"), "gone")
    assert_refused(run("convert", model, tmp_path / "model.pt"), ".traineddata")
    assert_refused(run("convert", model, tmp_path / "model.onnx", "--int8"), "--int8")
    assert_refused(run("convert", model, model / "out.safetensors"), "cannot be written")
    assert_refused(run("info", model, "--trace", tmp_path / "gone.png", "-o", tmp_path / "t.png"), "gone.png")
    assert run("info", model, "--trace", data / "0000.png").status == 2


def test_info_shows_layers_weights_and_alphabet(model):
    rows = [row.split() for row in run("info", model).out.splitlines()]
    assert ["O1c9", "1", "x", "?", "x", "9", "369", "output"] in rows
    assert ["␣", *SCRIPT[1:]] in rows
    assert any(row[:5] == ["output", "41", "x", "9", "float32"] and "6.000" in row for row in rows)


def test_the_trace_shows_the_deltas_of_the_transcription(model, data, tmp_path):
    def trace():
        outcome = run("info", model, "--trace", data / "0000.png", "-o", tmp_path / "trace.png")
        assert outcome.status == 0
        with Image.open(tmp_path / "trace.png") as image:
            return np.asarray(image), outcome.err

    right, _ = trace()
    (data / "0000.gt.txt").write_text("a2c")
    assert not np.array_equal(trace()[0], right)
    (data / "0000.gt.txt").write_text("aßc")
    without, message = trace()
    assert len(without) < len(right) and "without deltas" in message
    (data / "0000.gt.txt").unlink()
    assert np.array_equal(trace()[0], right)


def test_ranks_share_the_lines_and_rank_0_alone_speaks(model, tmp_path):
    data = write_pairs(tmp_path / "many", random_texts(21), random_texts(21, seed=1))
    (data / "0015.png").write_bytes(b"")
    for arguments in (["recognize", model, data, "--format", "json"], ["eval", model, data, "--json"]):
        alone, together = run(*arguments), launch(2, "-m", "lstmnet", *arguments)
        assert (together.returncode, together.stdout) == (alone.status, alone.out)
        assert together.stderr.count("0015.png") == 1
