"""From the best weights of a run to the model that is saved."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lstmnet.decoding import fit_language
from lstmnet.decoding.ngram import NGram
from lstmnet.errors import InputError
from lstmnet.models import RecognitionModel
from lstmnet.network import Loss, Network
from lstmnet.recognizer import Recognizer
from lstmnet.training.task import Score
from lstmnet.training.tasks.recognition.initial_model import ModelPlan
from lstmnet.training.tasks.recognition.joining import joined_texts
from lstmnet.training.tasks.recognition.task import RecognitionTask

_PULL, _FEW_LINES = 0.2, 200

_log = logging.getLogger("lstmnet")


def pulled_toward(network: Network, start: np.ndarray, lines: int) -> Network:
    """With weights that lie a little nearer to `start`, so that it keeps what a few `lines` do not show."""
    pulled = network.to_float()
    pulled.parameters[:] += np.float32(_PULL * min(1, _FEW_LINES / lines)) * (start - network.parameters)
    pulled.refresh()
    return pulled


def finished_model(
    model: RecognitionModel,
    task: RecognitionTask,
    plan: ModelPlan,
    ngrams: Sequence[NGram],
    best_at: float,
    output: Path,
) -> RecognitionModel:
    """`model` with its language model, unless the model that the run started from is better.

    `ngrams` are those of any plain text.
    """
    split, frames = task.split, Recognizer(model).frames(task.validation_lines, task.threads)
    if all((each.probabilities.argmax(axis=1) == model.alphabet.blank).all() for each in frames):
        raise InputError(
            "not written, as the model still reads nothing",
            "check that images and texts belong together, then repeat with --force and more --epochs or "
            "--minutes, or --from a model",
            output,
        )
    if split.is_held_out or ngrams:
        validation = list(zip(frames, split.validation.texts, strict=True)) if split.is_held_out else []
        texts = joined_texts(split.training.texts) if task.joins_words else split.training.texts
        # An alphabet that has only grown numbers its old classes as before.
        inherited = model.language.ngram or (plan.pretrained or model).language.ngram
        others, ctc = [*ngrams, *filter(None, [inherited])], model.network.loss is Loss.CTC
        language = fit_language(model.alphabet, texts, validation, model.language, ctc, others)
        model = replace(model, language=language)
    cer, label = (
        task.evaluate(model).cer,
        "Validation CER" if split.is_held_out else "CER on the training lines",
    )
    if 0 < best_at < 1:
        _log.info("The weights from %.0f%% of the run validated best.", 100 * best_at)
    if plan.pretrained is None:
        _log.info("%s: %.2f%%", label, 100 * cer)
        return model
    pretrained = replace(plan.pretrained, preprocessing=model.preprocessing)
    evaluation = task.evaluate(pretrained)
    before = evaluation.cer
    # The base model would bring back its own conventions, so chance alone must not decide for it.
    allowance = 2 * Score(before, evaluation.characters).standard_error * plan.is_from_base
    if plan.is_fine_tuning and (cer > before + allowance or not best_at):
        _log.warning(
            "%s: %.2f%% before, and training did not lower it. The model stays as it was, without any new "
            "characters; more lines, or more with --val, may help.",
            *(label, 100 * before),
        )
        margin = plan.pretrained.preprocessing.margin  # It has not learned to read tight outlines.
        return replace(pretrained, preprocessing=replace(model.preprocessing, margin=margin))
    _log.info("%s: %.2f%% before, %.2f%% after", label, 100 * before, 100 * cer)
    return model
