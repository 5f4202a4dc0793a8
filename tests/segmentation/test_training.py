"""`train --task segmentation`."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lstmnet
from lstmnet import InputError
from lstmnet.network import NetworkIO, StrideMap
from lstmnet.segmentation import load_finder
from lstmnet.segmentation.maps import BASELINE, MAPS, TURNS
from lstmnet.threads import Threads
from lstmnet.training.tasks.segmentation.crops import CROP, CropSource
from lstmnet.training.tasks.segmentation.pages import MarkedPage
from lstmnet.training.tasks.segmentation.targets import draw_targets
from lstmnet.training.tasks.segmentation.task import SegmentationTask
from tests.cli.running import run
from tests.segmentation.pages import drawn_page
from tests.training.conftest import before_step

SMALL = "[1,0,0,1 Cp5,5,16 Mp4,4 Cp3,3,16 (I [Mp2,2 Cp3,3,16 Up2,2]) O2l]"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for seed in range(4):
        drawn_page(rows=6, width=260, seed=seed).save(folder / f"{seed}.xml")
    return folder


def train(pages, output, **options):
    return lstmnet.train(pages, output, task="segmentation", threads=1, **options).parts


@pytest.mark.parametrize("degrees", [0, 100])
def test_the_targets_of_a_crop_lie_on_its_ink(degrees):
    source, rng = CropSource(MarkedPage(*drawn_page().turned(degrees))), np.random.default_rng(0)
    upright = 0
    for _ in range(30):
        ink, segments = source.crop(rng, 0)
        maps, _ = draw_targets(segments, CROP)
        cells, is_text = ink.reshape(len(maps), 4, -1, 4).mean(axis=(1, 3)), maps[..., TURNS].any(axis=2)
        assert cells[is_text].mean() > np.median(cells[~is_text]) + 0.08 or cells[~is_text].mean() > 0.1
        upright += maps[..., BASELINE].any()
    assert upright > 20


def test_the_deltas_are_the_gradient_of_the_loss():
    rng, task = np.random.default_rng(0), SegmentationTask([MarkedPage(*drawn_page())], [], 1, Threads(1))
    scores, step, targets = *rng.normal(size=(2, 6, MAPS)), rng.random((2, 2, 3, MAPS))

    def loss(scores):
        return task.loss(NetworkIO(1 / (1 + np.exp(-scores)), StrideMap((3, 3), (1, 1))), targets, None)

    change = loss(scores + 1e-5 * step)[0].sum() - loss(scores - 1e-5 * step)[0].sum()
    assert_allclose(change / 2e-5, np.vdot(loss(scores)[1], step), rtol=1e-4)


def test_a_finder_learns_from_nothing(pages, tmp_path):
    model = train(
        pages,
        tmp_path / "m.safetensors",
        start="none",
        spec=SMALL,
        epochs=60,
        batch=2,
        learning_rate=0.02,
        augment=0,
    )
    assert model.history[-1]["line_error"] < 0.2


def test_the_command_fine_tunes_the_shipped_finder(pages, tmp_path):
    outcome = run("train", pages, "-o", tmp_path / "m.safetensors", "--task", "segmentation", "--epochs", 2)
    assert "Training pages: 3. Validation pages: 1." in outcome.err and "line error 0.00%" in outcome.err
    before, after = (
        load_finder(path).parts.network.to_float() for path in (None, tmp_path / "m.safetensors")
    )
    assert 0 < abs(after.parameters - before.parameters).mean() < 0.005


def test_a_resumed_run_equals_an_unbroken_one_and_needs_the_same_pages(pages, tmp_path, monkeypatch):
    options, path = {"start": "none", "spec": SMALL, "epochs": 4, "batch": 2}, tmp_path / "m.safetensors"
    unbroken = train(pages, tmp_path / "unbroken.safetensors", **options)
    before_step(monkeypatch, 3, lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(pages, path, **options)
    with pytest.raises(InputError, match="training data changed"):
        train(pages / "0.xml", path, resume=True, **options)
    assert_array_equal(
        train(pages, path, resume=True, **options).network.parameters, unbroken.network.parameters
    )


def test_pages_without_lines_are_left_out(pages, tmp_path, caplog):
    unmarked = drawn_page()._replace(lines=[]).save(tmp_path / "unmarked.xml")
    train([pages / "0.xml", unmarked], tmp_path / "m.safetensors", start="none", spec=SMALL, epochs=1)
    assert "Files left out: 1" in caplog.text
    for data, cause in (
        (unmarked, "no line with an outline"),
        (unmarked.with_suffix(".png"), "PAGE or ALTO"),
    ):
        with pytest.raises(InputError, match=cause):
            train(data, tmp_path / "other.safetensors")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("m.traineddata", {}, "end the name in .safetensors"),
        ("m.safetensors", {"spec": SMALL}, "add --from none"),
        ("m.safetensors", {"keep": 2}, "setting for recognizers"),
        ("m.safetensors", {"start": "none", "spec": "[1,36,0,1 Lfys8 O1c]"}, "line finder's network"),
    ],
)
def test_settings_that_do_not_suit_a_finder(pages, tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        train(pages, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
