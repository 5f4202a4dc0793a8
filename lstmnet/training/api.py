"""`train`: from transcribed lines to a saved model."""

import contextlib
import logging
import os
import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, overload

from lstmnet.cluster import Cluster
from lstmnet.errors import InputError
from lstmnet.formats.files import check_exportable, write_model
from lstmnet.network import Layer
from lstmnet.network.losses import LossFunction
from lstmnet.recognizer import FilePath, Recognizer
from lstmnet.recognizer.inputs import Data, GroundTruth
from lstmnet.segmentation import LineFinder
from lstmnet.threads import Threads
from lstmnet.training import planning
from lstmnet.training.checkpoint import Checkpoint, RunFiles
from lstmnet.training.running import fit_with_checkpoints
from lstmnet.training.settings import read_settings
from lstmnet.training.tasks.recognition.cache import preparation_digest
from lstmnet.training.tasks.recognition.corpus import LoadOptions
from lstmnet.training.tasks.recognition.finishing import finished_model, pulled_toward
from lstmnet.training.tasks.recognition.initial_model import ModelPlan, NetworkFactory, Role
from lstmnet.training.tasks.recognition.joining import are_single_words
from lstmnet.training.tasks.recognition.plain_text import ngrams_of, read_plain_text
from lstmnet.training.tasks.recognition.split import DataSplit, load_on_all_ranks, usable_by
from lstmnet.training.tasks.recognition.starting import BASE_NAME, BASE_PATH
from lstmnet.training.tasks.recognition.task import RecognitionTask
from lstmnet.training.tasks.segmentation.api import train_finder
from lstmnet.training.trainer import Trainer

_LINES_A_WORKER = 2  # With fewer in a batch, threads mostly wait.

_log = logging.getLogger("lstmnet")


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
    text: FilePath | Iterable[FilePath] = (),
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
    started, layers = time.monotonic(), tuple(layers)
    settings, files = read_settings(config, **options), RunFiles(Path(output))
    truth, held_out, start_path = GroundTruth(data), GroundTruth(val), Path(start) if start else None
    if task == "segmentation":
        if network or loss or layers or text:
            raise InputError("a line finder takes no text, network, loss or layers", "leave them out")
        return train_finder(
            truth,
            held_out,
            files,
            start,
            settings,
            threads=threads,
            resume=resume,
            force=force,
            started=started,
        )
    if task != "recognition":
        raise InputError(f"task cannot be {task!r:.40}", "use recognition or segmentation")
    cluster = Cluster.join("train", truth.paths, held_out.paths, start_path, files.model, asdict(settings))
    plan = ModelPlan.named(settings, start or None, network, layers)
    text_paths = [Path(text)] if isinstance(text, str | os.PathLike) else list(map(Path, text or ()))
    plain_texts = [(path, read_plain_text(path)) for path in text_paths]
    inputs = [*truth.paths, *held_out.paths, start_path, *text_paths]
    with (
        contextlib.nullcontext() if cluster.rank else files.claimed(inputs, force, resume),
        Threads(cluster.threads(threads)) as pool,
    ):
        identity, checkpoint = asdict(settings) | {"loss": _name_of(loss)}, None
        if cluster.broadcast(resume and files.checkpoint.exists()):
            checkpoint = Checkpoint(files.checkpoint, plan.layer_classes)
            if not start and checkpoint.start_name == BASE_NAME and not (settings.spec or network):
                plan = ModelPlan.named(settings, BASE_PATH)
            checkpoint.require_same(identity | {"pretrained": plan.start_name})
            plan.keep_derived(checkpoint.best)
            settings = checkpoint.settings  # What was derived stays as it was, even on another machine.
        elif not start:
            plan = plan.or_base(truth)

        load = partial(load_on_all_ranks, output=files.model, threads=pool, cluster=cluster)
        corpus = load(LoadOptions(truth, plan.preprocessing, plan.fit))
        model = plan.build(corpus, pool)
        if plan.role is not Role.OTHER:  # Its alphabet rests on readings, which may differ by CPU.
            model = cluster.broadcast(model)
        ngrams = ngrams_of(plain_texts, model.alphabet)
        corpus = usable_by(model, corpus, truth)
        if held_out:
            split = DataSplit.given(corpus, load(LoadOptions(held_out, corpus.preprocessing)))
        else:
            split = DataSplit.drawn(corpus, settings)
        check_exportable(model, files.model)
        identity |= split.identity() | {"network": model.network.spec, "preparation": preparation_digest()}
        identity["pretrained"] = plan.start_name
        if checkpoint:
            checkpoint.require_same_data(identity, model.alphabet == checkpoint.best.alphabet)

        settings = planning.planned(settings, split.training.sizes, plan.is_fine_tuning, plan.is_from_base)
        if settings.join_words is None:
            settings = replace(
                settings, join_words=bool(plan.pretrained) and are_single_words(split.training.texts)
            )
        initial = model.network.parameters.copy() if plan.is_from_base else None
        recognition = RecognitionTask(model, split, settings, pool, cluster, loss)
        trainer = Trainer(
            recognition, model.network, settings, pool, cluster, checkpoint.snapshot if checkpoint else None
        )
        if plan.role is Role.DEFAULT:
            _log.info("Starting from the %s model; --from none starts from nothing.", BASE_NAME)
        _announce(trainer, split, sum(cluster.gather(pool.count)))
        if plan.is_fine_tuning and not plan.is_from_base and not checkpoint:
            trainer.require_improvement()
        best = fit_with_checkpoints(trainer, files, identity, started)
        if initial is not None:
            best = pulled_toward(best, initial, len(split.training))

        model = replace(recognition.model(best), history=trainer.state.history)
        model = finished_model(model, recognition, plan, ngrams, trainer.state.best_at, files.model)
        if cluster.rank == 0:
            write_model(model, files.model)
    _log.info("Saved %s", files.model)
    return Recognizer(model)


def _name_of(loss: LossFunction | None) -> str | None:
    return None if loss is None else getattr(loss, "__name__", type(loss).__name__)


def _announce(trainer: Trainer, split: DataSplit, workers: int) -> None:
    settings = trainer.settings
    length = f"Epochs: {settings.epochs:,}" if settings.epochs else f"Minutes: {settings.minutes:g}"
    held_out = f"{len(split.validation):,}" if split.is_held_out else "none, so training lines stand in"
    _log.info("Training %s", trainer.network.spec)
    _log.info("%s. Training lines: %s. Validation lines: %s.", length, f"{len(split.training):,}", held_out)
    if (
        _LINES_A_WORKER * workers > (settings.batch or 0)
        and len(split.training) > _LINES_A_WORKER * workers * 50
    ):
        _log.info("%d threads would be faster with batch = %d in a --config recipe.", workers, 8 * workers)
