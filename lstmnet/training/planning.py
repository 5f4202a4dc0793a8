"""Settings that follow from the data and the machine, so that users need not tune."""

import math
from dataclasses import replace
from typing import Any

from lstmnet.kernels.emit import target
from lstmnet.training.settings import Settings

MAX_VALIDATION_LINES = 200
_BATCH, _LINES_A_WORKER = 16, 4
_RATES = {"muon": 9e-3, "adam": 3e-3, "adagrad": 2e-2, "momentum": 2e-2}


def validation_count(settings: Settings, lines: int) -> int:
    return min(round(lines * settings.validation_share), max(MAX_VALIDATION_LINES, lines // 100))


def planned(settings: Settings, lines: int, workers: int, fine_tuning: bool) -> Settings:
    """`settings` with nothing left open. `workers` counts the threads of all ranks."""
    batch = settings.batch or max(_BATCH, min(_LINES_A_WORKER * workers, lines // 4))
    # Few lines need many epochs. Larger batches make fewer steps, which more lines partly make up for.
    shown = (700 if fine_tuning else 6000) * lines**0.4 * math.sqrt(max(1, batch / _BATCH))
    defaults: dict[str, Any] = {
        "batch": batch,
        "epochs": None if settings.minutes else max(3, round(shown / max(lines, batch))),
        "learning_rate": _RATES[settings.optimizer] / (6 if fine_tuning else 1),
        "weight_decay": 0.0 if fine_tuning else 0.2,
        "augment": 1.0,
        "precision": "bfloat16" if target.current().has_bfloat16 else "float32",
    }
    unset = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    return replace(settings, **unset)
