import itertools
import json
import logging
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import lstmnet
from lstmnet import InputError
from tests.bars import SCRIPT, bar_image, random_texts, write_pairs
from tests.cli.running import run
from tests.training.conftest import SMOOTH, SPEC, before_step, weights


def log_of(folder, name="model"):
    return [json.loads(line) for line in (folder / f"{name}.log.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("optimizer", "rate"), [("muon", 0.03), ("adam", 0.03), ("adagrad", 0.3), ("momentum", 0.1)]
)
def test_each_optimizer_learns_to_read_unseen_lines(train, unseen, optimizer, rate):
    model = train(optimizer=optimizer, learning_rate=rate, epochs=60)
    assert lstmnet.evaluate(model, unseen).cer < 0.02


@pytest.mark.parametrize(
    ("length", "spec"),
    [
        (1, "[1,36,12,1 O0s]"),
        (1, "[1,36,0,1 S36,4 Lfxs16 O1l]"),
        (3, "[1,36,24,1 S36,8 Lbx16 O1s]"),
    ],
)
def test_glyphs_and_codes_train_without_ctc(train, tmp_path, length, spec):
    texts = [text[:length] for text in random_texts(150) if len(text) >= length]
    data = write_pairs(tmp_path / "codes", texts)
    model = train(data=data, spec=spec, epochs=30, augment=0)
    assert lstmnet.evaluate(model, data).cer < 0.02


def test_the_command_writes_a_model_a_checkpoint_and_a_log(bars, tmp_path):
    outcome = run(
        "train", bars, "-o", tmp_path / "model.safetensors", "--spec", SPEC, "--epochs", 150, "--no-augment"
    )
    assert (outcome.status, outcome.out) == (0, "")
    assert "lines/s, validation CER" in outcome.err
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "model.checkpoint.safetensors",
        "model.log.jsonl",
        "model.safetensors",
    ]
    log = log_of(tmp_path)
    assert log[-1]["epoch"] == 150 and log[-1]["loss"] < log[0]["loss"]
    assert log[-1]["layers"].keys() == {"lstm1", "output"}


def test_minutes_alone_end_the_run(train, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "monotonic", itertools.count(1).__next__)  # Each look at the clock is a second.
    train(epochs=None, minutes=15, batch=2)
    assert 14 * 60 < log_of(tmp_path)[-1]["seconds"] <= 15 * 60


def test_the_seed_decides_the_weights_and_threads_only_their_rounding(train):
    first, again, other_seed = (
        weights(train(name, seed=seed, epochs=30)) for name, seed in zip("abc", (1, 1, 2), strict=True)
    )
    assert_array_equal(first, again)
    assert np.abs(first - other_seed).max() > 0.1
    assert_allclose(
        weights(train("d", threads=1, **SMOOTH)), weights(train("e", threads=3, **SMOOTH)), atol=2e-3
    )


def test_unusable_lines_are_named_with_the_reason(train, bars, tmp_path, caplog):
    data = shutil.copytree(bars, tmp_path / "data")
    (data / "0000.png").write_bytes(b"not an image")
    (data / "0001.gt.txt").unlink()
    (data / "0002.gt.txt").write_text("ab" * 200)
    (data / "0003.gt.txt").write_text("")
    with caplog.at_level(logging.WARNING):
        train(data=data, epochs=30)
    skipped = [message for message in caplog.messages if message.startswith("Skipped")]
    assert len(skipped) == 4
    assert all(any(f"000{number}" in message for message in skipped) for number in range(4))
    assert any("0002" in message and "too narrow" in message for message in skipped)


def test_no_usable_line_stops_the_run(train, tmp_path):
    (tmp_path / "data").mkdir()
    Image.fromarray(bar_image("abc")).save(tmp_path / "data" / "alone.png")
    with pytest.raises(InputError, match="no usable line"):
        train(data=tmp_path / "data")


def test_an_existing_model_is_replaced_only_by_force(train, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"precious")
    with pytest.raises(InputError, match="already exists"):
        train()
    assert (tmp_path / "model.safetensors").read_bytes() == b"precious"
    with pytest.raises(InputError, match="no checkpoint"):
        train(resume=True)
    assert (tmp_path / "model.safetensors").read_bytes() == b"precious"
    train(force=True, epochs=30)
    with pytest.raises(InputError, match="also an input"):
        train(force=True, spec=None, start=tmp_path / "model.safetensors")


def test_an_unwritable_output_is_found_before_the_data_is_read(train, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        train("file/model", data=tmp_path / "missing")


def test_a_model_that_reads_nothing_is_a_failure(train, tmp_path):
    with pytest.raises(InputError, match="reads nothing"):
        train(spec="[1,36,0,1 Mp1,4 S36,1 Cp1,1,1 O1c]", freeze=["dense1"], weight_range=1e-6, epochs=10)
    assert not (tmp_path / "model.safetensors").exists()


@pytest.mark.parametrize("seed", range(4))
def test_blank_lines_alone_neither_train_nor_validate(train, tmp_path, seed):
    data = write_pairs(tmp_path / "blank", ["abc12"])
    for width in (40, 50):
        Image.new("L", (width, 30), 255).save(data / f"blank{width}.png")
        (data / f"blank{width}.gt.txt").write_text("")
    model = train(data=data, seed=seed, validation_share=0.4, epochs=100, augment=0)
    assert model.recognize(bar_image("abc12")).text == "abc12"
    assert model.parts.history[0]["cer"] > 0


def test_a_diverging_run_goes_back_and_slows_down(train, tmp_path, unseen, monkeypatch):
    def blow_up(worker):
        worker.network.parameters[:] = np.nan
        worker.network.refresh()

    before_step(monkeypatch, 200, blow_up)
    model = train(epochs=60)
    log = log_of(tmp_path)
    assert sum(record["diverged"] for record in log) == 1
    assert min(layer["rate"] for layer in log[-1]["layers"].values()) == 0.5
    assert lstmnet.evaluate(model, unseen).cer < 0.02


@pytest.fixture
def origin(train, tmp_path):
    """An int8 model that knows only some of the script."""
    known = write_pairs(tmp_path / "known", [text.replace(">", "a") for text in random_texts(60)])
    train("float", data=known, epochs=40).to_int8().save(tmp_path / "origin.safetensors")
    return tmp_path / "origin.safetensors"


def test_fine_tuning_adds_characters_and_keeps_the_old(train, origin, unseen, caplog):
    with caplog.at_level(logging.INFO):
        model = train(start=origin, spec=None, epochs=30)
    old = lstmnet.load(origin).parts.alphabet
    assert model.parts.alphabet.units == (*old.units, ">")
    assert set(model.parts.alphabet.units) == set(SCRIPT)
    assert lstmnet.evaluate(model, unseen).cer < 0.02 < lstmnet.evaluate(origin, unseen).cer
    assert "Characters added to the alphabet (1): > U+003E" in caplog.messages
    assert any("before" in message and "after" in message for message in caplog.messages)


def test_fine_tuning_never_validates_worse(train, origin, tmp_path):
    texts = random_texts(30)
    mislabelled = write_pairs(tmp_path / "wrong", texts, ["b" * len(text) for text in texts])
    model = train(data=mislabelled, val=tmp_path / "known", start=origin, spec=None, epochs=20)
    assert lstmnet.evaluate(model, tmp_path / "known").cer <= lstmnet.evaluate(origin, tmp_path / "known").cer


def test_fine_tuning_that_kept_no_step_says_so(train, origin, caplog):
    model = train(start=origin, spec=None, learning_rate=1000, epochs=2)
    assert model.parts.network.is_int8 and "stays as it was" in caplog.text


def test_layers_can_be_frozen_and_the_top_replaced(train, origin):
    model = train(start=origin, keep=3, spec="Lfx8 O1c", freeze=["lstm1"], epochs=40)
    assert model.parts.network.spec.endswith("Lfx16 Lfx8 O1c9]")
    before = lstmnet.load(origin).parts.network.to_float()
    assert_array_equal(model.parts.network.matrices["lstm1"].values, before.matrices["lstm1"].values)


def test_vertical_lines_train_with_a_rotation_that_the_model_keeps(train, tmp_path):
    data = write_pairs(tmp_path / "tall", random_texts(60))
    for path in data.glob("*.png"):
        Image.open(path).rotate(-90, expand=True).save(path)
    train(data=data, rotation=90, epochs=50)
    assert (
        lstmnet.load(tmp_path / "model.safetensors").recognize(np.rot90(bar_image("abc12"), -1)).text
        == "abc12"
    )


@pytest.mark.parametrize("container", [list, iter])
def test_pairs_in_memory_train_and_score_as_files_do(train, bars, container):
    texts = random_texts(60)
    images = [Image.fromarray(bar_image(text)) if len(text) % 2 else bar_image(text) for text in texts]
    pairs = [(image, f" {text}\n") for image, text in zip(images, texts, strict=True)]
    model = train("pairs", data=container(pairs), val=container(pairs[:5]), epochs=10)
    files = train("files", val=sorted(bars.glob("*.png"))[:5], epochs=10)
    assert_array_equal(weights(model), weights(files))
    assert lstmnet.evaluate(model, container(pairs)).to_json() == lstmnet.evaluate(model, bars).to_json()


@pytest.mark.parametrize(
    "data", [7, [bar_image("a")], [(bar_image("a"), None)], ["a.png", (bar_image("a"), "a")]]
)
def test_data_of_another_kind_is_refused(train, data):
    with pytest.raises(InputError, match="only paths, or only pairs"):
        train(data=data)


def test_the_default_plan_is_the_same_on_any_number_of_threads(train):
    plans = [
        train(str(threads), threads=threads, batch=None, epochs=20).parts.history[-1] for threads in (1, 16)
    ]
    assert len({(record["step"], record["lines"]) for record in plans}) == 1


def test_fine_tuning_on_single_words_keeps_spaces(tmp_path):
    def render(name, texts):
        (tmp_path / "text.txt").write_text("\n".join(texts))
        lstmnet.synthesize(tmp_path / "text.txt", tmp_path / name)
        return tmp_path / name

    random = np.random.default_rng(0)
    words = iter("".join(random.choice(list("HEMNT"), random.integers(2, 5))) for _ in range(1000))
    lines = render("lines", [" ".join(itertools.islice(words, 3)) for _ in range(100)])
    spec, start = "[1,16,0,1 S16,2 Lbx16 O1c]", tmp_path / "start.safetensors"
    lstmnet.train(lines, start, spec=spec, epochs=40, learning_rate=0.03, threads=1)
    single = render("words", itertools.islice(words, 100))
    model = lstmnet.train(
        single, tmp_path / "tuned.safetensors", start=start, epochs=60, learning_rate=0.03, threads=1
    )
    assert sum(reading.text.count(" ") for reading in model.recognize_files(lines)) == pytest.approx(
        200, abs=10
    )


def test_a_line_of_thousands_of_characters_is_skipped(train, bars, caplog):
    pairs = [(bar_image(text), text) for text in [*random_texts(60), "ab" * 1001]]
    train(data=pairs, epochs=20)
    assert "image 60: has 2,002 characters, over the limit" in caplog.text


def test_a_stock_model_that_stays_as_it_was_keeps_its_margin(train, origin, tmp_path, caplog):
    parts = lstmnet.load(origin).parts
    stock = replace(parts, preprocessing=replace(parts.preprocessing, style="tesseract", margin=0.1))
    lstmnet.Recognizer(stock).save(tmp_path / "stock.safetensors")
    model = train(start=tmp_path / "stock.safetensors", spec=None, learning_rate=1000, epochs=2)
    assert "stays as it was" in caplog.text and model.parts.preprocessing == stock.preprocessing


def test_a_stock_model_is_scored_on_pages_as_eval_scores_it(corpora, tmp_path, caplog):
    caplog.set_level("INFO")
    first, second, *_ = sorted(corpora.glob("page_ocrd/GT-PAGE/*.xml"))
    lstmnet.train(first, tmp_path / "model.safetensors", val=second, start="frk", epochs=1, threads=1)
    assert f"CER: {lstmnet.evaluate('frk', second).cer:.2%} before" in caplog.text
