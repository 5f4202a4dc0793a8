"""What `train` does alike for every task."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lstmnet.formats.checksums import tensor_checksum
from lstmnet.models import Model
from lstmnet.network import Network
from lstmnet.recognizer.inputs import GroundTruth
from lstmnet.training.callbacks import SaveCheckpoints, ShowProgress, StopOnSignals
from lstmnet.training.checkpoint import RunFiles
from lstmnet.training.settings import Settings
from lstmnet.training.trainer import Trainer

_log = logging.getLogger("lstmnet")


@dataclass(frozen=True)
class RunRequest:
    """The arguments of `train` that every task takes."""

    truth: GroundTruth
    held_out: GroundTruth
    files: RunFiles
    start: Path | None
    settings: Settings
    threads: int | None
    resume: bool
    force: bool
    started: float  # The monotonic time of the call.


def fit_with_checkpoints(
    trainer: Trainer, files: RunFiles, identity: dict[str, Any], started: float, unit: str = "lines"
) -> Network:
    """The best network. After Ctrl-C or SIGTERM the run is saved, and KeyboardInterrupt is raised."""
    if trainer.state.step:
        _log.info("Resuming at %.0f%%.", 100 * trainer.state.progress)
    best = trainer.fit([StopOnSignals(), SaveCheckpoints(files, identity), ShowProgress(unit)], started)
    if trainer.stopped:
        trainer.cluster.gather(None)  # No rank may end the job before rank 0 has saved.
        _log.warning("Stopped. %s holds the best model so far; add --resume to go on.", files.checkpoint)
        raise KeyboardInterrupt
    return best


def means_nothing(start: str | os.PathLike[str]) -> bool:
    """Whether `start` is that of `--from none`, and no file."""
    return os.fspath(start).lower() == "none" and not Path(start).is_file()


def fingerprint(model: Model | None) -> str | None:
    if model is None:
        return None
    weights = {name: matrix.values for name, matrix in model.network.matrices.items()}
    return f"checksum {tensor_checksum(weights):08x}"
