"""Settings that follow from the data and the machine, so that users need not tune."""

import math
from dataclasses import replace

import numpy as np

from lstmnet.kernels.emit import target
from lstmnet.training.corpus import Corpus
from lstmnet.training.settings import Settings

DEFAULT_HEIGHT = 36
MAX_VALIDATION_LINES = 200
_FRAMES_A_LABEL = 1.5  # CTC learns badly when nearly every frame must hold a character.


def default_spec(corpus: Corpus) -> str:
    """Only layers that Tesseract has, and dropout. Narrow characters get twice the frames."""
    room = corpus.index["width"] / np.maximum(corpus.index["frames"], 1)
    stride = 4 if np.quantile(room, 0.02) >= 4 * _FRAMES_A_LABEL else 2
    return (
        f"[1,{DEFAULT_HEIGHT},0,1 Cp3,3,16 Mp2,2 Cp3,3,32 Mp2,{stride // 2} Cp3,3,64 Mp3,1 S3,1 "
        "Do0.1 Lbx128 Do0.3 Lbx128 Do0.3 O1c]"
    )


def validation_count(settings: Settings, lines: int) -> int:
    return min(round(lines * settings.validation_share), max(MAX_VALIDATION_LINES, lines // 100))


def planned(settings: Settings, corpus: Corpus, workers: int, fine_tuning: bool) -> Settings:
    """`settings` with nothing left open. `workers` counts the threads of all ranks."""
    batch = settings.batch or max(16, 4 * workers)
    shown = 30_000
    rates = {"muon": 4e-3, "adam": 3e-3, "adagrad": 2e-2, "momentum": 2e-2}
    defaults = {
        "batch": batch,
        "epochs": None if settings.minutes else math.ceil(shown / len(corpus)),
        "learning_rate": rates[settings.optimizer],
        "weight_decay": 0.05,
        "augment": 1.0,
        "precision": "bfloat16" if target.current().has_bfloat16 else "float32",
    }
    return replace(
        settings, **{name: value for name, value in defaults.items() if getattr(settings, name) is None}
    )
