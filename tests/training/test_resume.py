import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lstmnet
from lstmnet import InputError
from lstmnet.formats.native import read_checkpoint, write_native
from tests.bars import random_texts, write_pairs
from tests.launching import launch
from tests.training.conftest import DEFAULTS, SMOOTH, SPEC, before_step, weights


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_the_resumed_run_equals_an_unbroken_one(train, tmp_path, monkeypatch, number):
    unbroken = weights(train("unbroken", epochs=30))
    before_step(monkeypatch, 101, lambda _: signal.raise_signal(number))
    with pytest.raises(KeyboardInterrupt):
        train(epochs=30)
    assert read_checkpoint(tmp_path / "model.checkpoint.safetensors")[1].values["trainer"]["step"] == 102
    assert_array_equal(weights(train(epochs=30, resume=True)), unbroken)


# The command, which kills itself at its first call of a function once it has reached a step.
KILLED = """
import os, pkgutil, signal, sys
from lstmnet.cli import main
from lstmnet.training.gradients import GradientWorker

(owner, _, name), last_step, steps = sys.argv.pop().rpartition("."), int(sys.argv.pop()), [0]
owner = pkgutil.resolve_name(owner)

def accumulate(self, step, accumulate=GradientWorker.accumulate):
    steps.append(step)
    return accumulate(self, step)

def dying(*arguments, function=getattr(owner, name)):
    if steps[-1] >= last_step:
        os.kill(os.getpid(), signal.SIGKILL)
    return function(*arguments)

GradientWorker.accumulate = accumulate
setattr(owner, name, dying)
main()
"""
MOMENTS = [
    "lstmnet.ops.ctc",  # Between forward and backward.
    "os.fsync",  # A checkpoint is half written,
    "pathlib.Path.replace",  # or not yet renamed,
    "lstmnet.training.checkpoint.write_atomically",  # or ahead of its log.
]


def test_twenty_kills_lose_nothing(bars, tmp_path):
    def command(name):
        options = ["--spec", SPEC, "--epochs", "300", "--threads", "2", "--resume"]
        return ["train", bars, "-o", tmp_path / f"{name}.safetensors", *options]

    subprocess.run([sys.executable, "-m", "lstmnet", *command("unbroken")], check=True, capture_output=True)
    chance, validations = random.Random(0), []
    for kill in range(20):
        moment = str(55 * kill + chance.randrange(55)), MOMENTS[kill % len(MOMENTS)]
        process = subprocess.run(
            [sys.executable, "-c", KILLED, *command("killed"), *moment], capture_output=True
        )
        assert process.returncode == -signal.SIGKILL
        [saved] = tmp_path.glob("killed*.safetensors")
        validations.append(len(lstmnet.load(saved).parts.history))
    subprocess.run([sys.executable, "-m", "lstmnet", *command("killed")], check=True, capture_output=True)
    assert validations == sorted(validations) and len(set(validations)) > 10
    assert_array_equal(
        *(weights(lstmnet.load(tmp_path / f"{name}.safetensors")) for name in ("killed", "unbroken"))
    )
    assert not list(tmp_path.glob(".*"))


VERSION_1 = Path(__file__).parents[1] / "formats" / "version_1"
VERSION_1_RUNS = {
    "from_nothing": {"spec": "[1,36,0,1 Ct3,3,2 Mp4,4 Do0.05 S9,1 Lbx16 O1c]", "epochs": 18},
    "fine_tuning": {
        "spec": None,
        "start": VERSION_1 / "model.safetensors",
        "epochs": 5,
        "optimizer": "adam",
        "learning_rate": None,
        "layer_rates": {"output": 0.5},
    },
}


@pytest.mark.parametrize("name", VERSION_1_RUNS)
def test_a_version_1_checkpoint_resumes_to_the_weights_of_its_unbroken_run(train, tmp_path, name):
    path, options = (
        Path(shutil.copy(VERSION_1 / f"{name}.checkpoint.safetensors", tmp_path)),
        VERSION_1_RUNS[name],
    )
    options = options | {"precision": "float32", "resume": True}
    history = lstmnet.load(path).parts.history
    other_data = write_pairs(tmp_path / "other", random_texts(30, seed=5))
    for change, cause in [({"seed": 1}, "seed changed"), ({"data": other_data}, "training data changed")]:
        with pytest.raises(InputError, match=cause):
            train(name, **options | change)
    train(name, **options)
    model, state = read_checkpoint(path)
    assert history and model.history[: len(history)] == history
    # On the CPU that made them they are the same bits. Others round differently.
    assert_allclose(state.arrays["weights"], np.load(VERSION_1 / f"{name}.final_weights.npy"), atol=2e-3)


def test_a_checkpoint_that_lacks_part_of_its_identity_is_refused(train, tmp_path):
    train(epochs=30)
    model, state = read_checkpoint(path := tmp_path / "model.checkpoint.safetensors")
    del state.values["identity"]["seed"]
    write_native(model, path, state)
    with pytest.raises(InputError, match="damaged"):
        train(epochs=30, resume=True)


def test_resuming_refuses_other_settings_or_data_and_names_the_change(train, bars, tmp_path):
    data = shutil.copytree(bars, tmp_path / "data")
    train(data=data, epochs=30)
    with pytest.raises(InputError, match="epochs changed from 30 to 31"):
        train(data=data, epochs=31, resume=True)
    (data / "0005.gt.txt").write_text("a")
    with pytest.raises(InputError, match="data changed"):
        train(data=data, epochs=30, resume=True)


def test_a_forced_run_that_dies_at_once_resumes_as_itself(train, monkeypatch):
    train(epochs=30)
    with monkeypatch.context() as patch:
        before_step(patch, 0, lambda _: sys.exit())
        with pytest.raises(SystemExit):
            train(epochs=31, force=True)
    assert train(epochs=31, resume=True).parts.history[-1]["epoch"] == 31


def test_a_full_disk_leaves_the_last_checkpoint_whole(train, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        before_step(patch, 100, lambda _: patch.setattr(os, "fsync", full))
        with pytest.raises(InputError, match="No space left"):
            train(epochs=30)
    assert not list(tmp_path.glob(".*"))
    assert_array_equal(weights(train(epochs=30, resume=True)), weights(train("unbroken", epochs=30)))


# Rank 1 kills itself at the step given, if any.
RANKS = """
import json, os, signal, sys, lstmnet
from lstmnet.training.gradients import GradientWorker

def accumulate(self, step, accumulate=GradientWorker.accumulate):
    if self.cluster.rank == 1 and step == int(sys.argv[4]):
        os.kill(os.getpid(), signal.SIGKILL)
    return accumulate(self, step)

GradientWorker.accumulate = accumulate
lstmnet.train(*sys.argv[1:3], threads=1, resume=True, **json.loads(sys.argv[3]))
"""


def test_two_ranks_survive_a_kill_and_equal_two_threads(train, bars, tmp_path):
    options = DEFAULTS | SMOOTH
    arguments = "-c", RANKS, bars, tmp_path / "ranks.safetensors", json.dumps(options)
    assert launch(2, *arguments, 150).returncode != 0
    assert 0 < read_checkpoint(tmp_path / "ranks.checkpoint.safetensors")[1].values["trainer"]["step"] <= 150
    assert launch(2, *arguments, -1).returncode == 0
    assert_allclose(
        weights(lstmnet.load(tmp_path / "ranks.safetensors")), weights(train(**options)), atol=1e-4
    )


def test_a_checkpoint_resumes_although_another_release_prepares_its_lines_differently(
    train, monkeypatch, caplog
):
    with monkeypatch.context() as patch:
        patch.setattr("lstmnet.training.tasks.recognition.api.preparation_digest", lambda: "another release")
        patch.setattr("lstmnet.lines.preprocessing.SIDE_MARGIN", 0.2)
        before_step(patch, 100, lambda _: signal.raise_signal(signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            train(epochs=30)
    assert train(epochs=30, resume=True).parts.history[-1]["epoch"] == 30
    assert "another release" in caplog.text


def test_a_second_run_cannot_share_the_output(train, monkeypatch):
    def second_run(_):
        with pytest.raises(InputError, match="being written by another run"):
            train(epochs=30, force=True)
        tried.append(True)

    tried = []
    before_step(monkeypatch, 5, second_run)
    train(epochs=30)
    assert tried


def test_a_checkpoint_that_is_held_open_does_not_end_the_run(train, tmp_path, monkeypatch, caplog):
    def replace(partial, path, replace=Path.replace):
        if path.name == "model.checkpoint.safetensors" and path.exists():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(partial, path)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr("time.sleep", lambda _: None)
    train(epochs=30)
    assert "held open by another program" in caplog.text
    assert len(list(tmp_path.iterdir())) == 3
