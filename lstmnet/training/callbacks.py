"""What a run does besides learning: saving itself, showing its progress, and heeding signals."""

import contextlib
import logging
import signal
import time
from collections.abc import Iterator
from typing import Any

from lstmnet.storage import InUseError
from lstmnet.threads import termination_signals
from lstmnet.training.checkpoint import RunFiles
from lstmnet.training.progress import progress_bar
from lstmnet.training.trainer import Callback, Trainer

SAVE_SECONDS = 60.0

_log = logging.getLogger("lstmnet")


class SaveCheckpoints(Callback):
    """At the start, at each validation, on stopping, and at least once a minute."""

    def __init__(self, files: RunFiles, identity: dict[str, Any]) -> None:
        self._files, self._identity = files, identity
        self._saved_at = time.monotonic()

    @contextlib.contextmanager
    def running(self, trainer: Trainer) -> Iterator[None]:
        if not trainer.state.step:
            self._save(trainer)  # From here on, --resume means this run and not one that it replaces.
        yield

    def after_step(self, trainer: Trainer, validated: bool) -> None:
        if validated or trainer.stopped or time.monotonic() - self._saved_at > SAVE_SECONDS:
            self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        if trainer.cluster.rank == 0:
            model = trainer.task.model(trainer.best)
            try:
                self._files.save(model, trainer.snapshot(), trainer.settings, self._identity)
            except InUseError as error:
                if trainer.stopped:
                    raise
                error.kept.unlink()
                _log.warning("%s: %s, so it will be saved later.", error.source, error.cause)
        self._saved_at = time.monotonic()


class ShowProgress(Callback):
    """A bar in a terminal, and else a line in the log for each validation."""

    def __init__(self, unit: str = "lines") -> None:
        self._unit = unit

    @contextlib.contextmanager
    def running(self, trainer: Trainer) -> Iterator[None]:
        layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        with progress_bar(total=1.0, initial=trainer.state.progress, bar_format=layout) as self._bar:
            yield

    def after_step(self, trainer: Trainer, validated: bool) -> None:
        if validated:
            record, metric = trainer.state.history[-1], trainer.task.metric
            name = metric.replace("_", " ") if "_" in metric else metric.upper()
            speed = f"{record['lines_per_second']:,.0f} {self._unit}/s"
            status = f"{speed}, validation {name} {record[metric]:.2%}"
            self._bar.set_postfix_str(status, refresh=False)
            if self._bar.disable:
                _log.info("%3.0f%%  %s", 100 * trainer.state.progress, status)
        self._bar.update(trainer.state.progress - self._bar.n)


class StopOnSignals(Callback):
    """Ctrl-C, SIGTERM and SIGHUP end the run after the current step, when its state is whole."""

    @contextlib.contextmanager
    def running(self, trainer: Trainer) -> Iterator[None]:
        def request_stop(*_: object) -> None:
            trainer.stop_requested = True

        previous = {number: signal.signal(number, request_stop) for number in termination_signals()}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler or signal.SIG_DFL)
