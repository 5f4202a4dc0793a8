"""Getting the most from the few lines on which the base model is fine-tuned."""

import logging
from dataclasses import replace

import numpy as np

from lstmnet.network import Network
from lstmnet.training.settings import MAX_AUGMENT, Settings
from lstmnet.training.task import Task
from lstmnet.training.trainer import Trainer

_FEW_LINES = 200
_PULL, _MORE_AUGMENTATION = 0.2, 1.0  # With few lines. With more, both fade.
_MOST_LINES_FOR_LAST_PASS = 2000  # Beyond this, the validation lines are too small a share to matter.
_LAST_PASS_EPOCHS, _LAST_PASS_RATE = 0.25, 0.5  # As shares of the run's.

_log = logging.getLogger("lstmnet")


def with_more_augmentation(settings: Settings, lines: int) -> Settings:
    strength = settings.augment * (1 + _MORE_AUGMENTATION * _fewness(lines))
    return replace(settings, augment=min(strength, MAX_AUGMENT))


def pulled_toward(network: Network, start: np.ndarray, lines: int) -> Network:
    """With weights that lie a little nearer to `start`, so that it keeps what a few `lines` do not show."""
    pulled = network.to_float()
    pulled.parameters[:] += np.float32(_PULL * _fewness(lines)) * (start - network.parameters)
    pulled.refresh()
    return pulled


def wants_last_pass(settings: Settings, lines: int) -> bool:
    return not settings.minutes and lines <= _MOST_LINES_FOR_LAST_PASS


def after_last_pass(trainer: Trainer, on_all_lines: Task) -> Network:
    """The best network of a finished run, trained a little further. That is too short to need checkpoints."""
    _log.info("Learning from the validation lines too.")
    settings = trainer.settings
    settings = replace(
        settings,
        epochs=max(1, round(_LAST_PASS_EPOCHS * (settings.epochs or 0))),
        learning_rate=_LAST_PASS_RATE * (settings.learning_rate or 0),
        thaw_at=float(settings.thaw_at == 1),
    )
    threads = trainer.optimizer.threads
    return Trainer(on_all_lines, trainer.best.to_float(), settings, threads, trainer.cluster).fit()


def _fewness(lines: int) -> float:
    return min(1, _FEW_LINES / lines)
