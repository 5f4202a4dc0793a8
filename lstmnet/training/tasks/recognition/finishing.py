"""From the best weights of a run to the model that is saved."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from lstmnet.decoding import DecodingOptions, fit_language
from lstmnet.decoding.ngram import NGram
from lstmnet.errors import InputError
from lstmnet.evaluation import Evaluation, score
from lstmnet.models import RecognitionModel
from lstmnet.network import Loss
from lstmnet.recognizer import Recognizer
from lstmnet.recognizer.inputs import GroundTruth
from lstmnet.training.running import RunRequest
from lstmnet.training.task import Score
from lstmnet.training.tasks.recognition.initial_model import ModelPlan
from lstmnet.training.tasks.recognition.joining import joined_texts
from lstmnet.training.tasks.recognition.task import RecognitionTask

_log = logging.getLogger("lstmnet")


def finished_model(
    model: RecognitionModel,
    task: RecognitionTask,
    plan: ModelPlan,
    ngrams: Sequence[NGram],
    best_at: float,
    run: RunRequest,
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
            run.files.model,
        )
    if split.is_held_out or ngrams or plan.is_from_base:
        validation = list(zip(frames, split.validation.texts, strict=True)) if split.is_held_out else []
        texts = joined_texts(split.training.texts) if task.joins_words else split.training.texts
        # An alphabet that has only grown numbers its old classes as before.
        inherited = model.language.ngram or (plan.pretrained or model).language.ngram
        others, ctc = [*ngrams, *filter(None, [inherited])], model.network.loss is Loss.CTC
        language = fit_language(model.alphabet, texts, validation, model.language, ctc, others)
        model = replace(model, language=language)
        if ngrams and language.ngram is None:
            _log.warning("No n-grams helped on the validation lines, so --text has no effect.")
    cer, label = (
        task.evaluate(model).cer,
        "Validation CER" if split.is_held_out else "CER on the training lines",
    )
    if 0 < best_at < 1:
        _log.info("The weights from %.0f%% of the run validated best.", 100 * best_at)
    if plan.pretrained is None:
        _log.info("%s: %.2f%%", label, 100 * cer)
        return model
    # It has not learned to read tight outlines, so it keeps its margin.
    preprocessing = replace(model.preprocessing, margin=plan.pretrained.preprocessing.margin)
    pretrained = replace(plan.pretrained, preprocessing=preprocessing)
    evaluation = _evaluate_start(pretrained, task, run.held_out or run.truth)
    before = evaluation.cer
    # The base model would bring back its own conventions, so chance alone must not decide for it. Errors come
    # in clusters, which makes chance about twice the standard error.
    allowance = 4 * Score(before, evaluation.characters).standard_error * plan.is_from_base
    if plan.is_fine_tuning and (cer > before + allowance or not best_at):
        _log.warning(
            "%s: %.2f%% before, and training did not lower it. The model stays as it was, without any new "
            "characters or --text; more lines, or more with --val, may help.",
            *(label, 100 * before),
        )
        return pretrained
    _log.info("%s: %.2f%% before, %.2f%% after", label, 100 * before, 100 * cer)
    return model


def _evaluate_start(start: RecognitionModel, task: RecognitionTask, data: GroundTruth) -> Evaluation:
    """As `eval` would. Lines of pages were cut without a stock model's margin, and are cut again with it."""
    validation = task.split.validation
    sources = set(validation.sources)
    if (
        start.preprocessing == validation.preprocessing
        or not data.paths
        or not any("#" in each for each in sources)
    ):
        return task.evaluate(start)
    lines = (line for line in data.lines() if line.source in sources)
    return score(Recognizer(start).stream(lines, task.threads, DecodingOptions()))
