"""`train`: from transcribed lines to a saved model."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, overload

from lstmnet.errors import InputError
from lstmnet.network import Layer
from lstmnet.network.losses import LossFunction
from lstmnet.recognizer import FilePath, Recognizer
from lstmnet.recognizer.inputs import Data, GroundTruth, as_paths
from lstmnet.segmentation import LineFinder
from lstmnet.training.checkpoint import RunFiles
from lstmnet.training.running import RunRequest
from lstmnet.training.settings import read_settings
from lstmnet.training.tasks.recognition.api import train_recognizer
from lstmnet.training.tasks.recognition.initial_model import NetworkFactory
from lstmnet.training.tasks.segmentation.api import train_finder


@overload
def train(data: Data, output: FilePath, *, task: Literal["segmentation"], **options: Any) -> LineFinder: ...


@overload
def train(
    data: Data, output: FilePath, *, task: Literal["recognition"] = ..., **options: Any
) -> Recognizer: ...


def train(
    data: Data,
    output: FilePath,
    *,
    task: str = "recognition",
    val: Data = (),
    start: FilePath | None = None,
    text: FilePath | Iterable[FilePath] | None = None,
    config: FilePath | None = None,
    threads: int | None = None,
    resume: bool = False,
    force: bool = False,
    network: NetworkFactory | None = None,
    loss: LossFunction | None = None,
    layers: Iterable[type[Layer]] = (),
    **options: Any,
) -> Recognizer | LineFinder:
    """Train on `data`, which is paths or pairs of (image, text); save the model as `output`, and return it.

    `start` is a model to fine-tune, and `layers` are any classes of your own in it. By default it is `latin`
    where that helps; "none" starts from nothing. Or `network` builds a network for a number of classes.
    `text` names files of plain text for the language model. `options` are the fields of `Settings`, and
    override the recipe `config`.
    With the `task` "segmentation", the model is a line finder, and `data` are PAGE or ALTO pages.
    After Ctrl-C or SIGTERM the run is saved, and KeyboardInterrupt is raised.
    """
    started, settings, files = time.monotonic(), read_settings(config, **options), RunFiles(Path(output))
    truth, held_out, start_path = GroundTruth(data), GroundTruth(val), Path(start) if start else None
    run = RunRequest(truth, held_out, files, start_path, settings, threads, resume, force, started)
    if task == "recognition":
        return train_recognizer(run, as_paths(() if text is None else text), network, loss, tuple(layers))
    if task != "segmentation":
        raise InputError(f"task cannot be {task!r:.40}", "use recognition or segmentation")
    if network or loss or layers or text:
        raise InputError("a line finder takes no text, network, loss or layers", "leave them out")
    return train_finder(run)
