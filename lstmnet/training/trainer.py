"""The training loop: step, validate, keep the best, recover. It touches no file."""

import contextlib
import copy
import logging
import math
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np

from lstmnet.cluster import Cluster
from lstmnet.errors import InputError
from lstmnet.network import Network
from lstmnet.threads import Threads
from lstmnet.training import planning
from lstmnet.training.gradients import GradientWorker
from lstmnet.training.optimizer import Optimizer, layers_named
from lstmnet.training.schedule import BucketSampler, ema_rate, rate_factor
from lstmnet.training.settings import Settings
from lstmnet.training.state import MAX_SKIPPED_STEPS, Snapshot, TrainerState, has_diverged, is_best
from lstmnet.training.task import Score, Task

_MAX_RECOVERIES = 12
_CLOSING_SECONDS = 3.0  # Of `minutes`, for what follows the last step.

_log = logging.getLogger("lstmnet")


class Callback:
    """Watches a run. It may set `trainer.stop_requested`."""

    def running(self, trainer: "Trainer") -> AbstractContextManager[object]:
        """The context in which the steps are taken."""
        return contextlib.nullcontext()

    def after_step(self, trainer: "Trainer", validated: bool) -> None:
        """If `validated`, the last record of `trainer.state.history` is new."""


class Trainer:
    """Trains `network` in place. `best` is the network that the run would return now."""

    def __init__(
        self,
        task: Task,
        network: Network,
        settings: Settings,
        threads: Threads,
        cluster: Cluster | None = None,
        state: Snapshot | None = None,
        padding_noise: bool = True,
    ) -> None:
        """Only a network that Tesseract may run needs `padding_noise` in its convolutions."""
        self.task, self.network, self.cluster = task, network, cluster or Cluster()
        self.settings = settings = self.cluster.broadcast(planning.planned(settings, task.sizes))
        self.optimizer = Optimizer(network, settings, threads)
        self.state, self.best = TrainerState(), network.to_float()
        self.stop_requested = False  # Ends `fit` after the current step, on all ranks.
        self.stopped = False
        self._batches = BucketSampler(task.sizes, settings.batch or 1, settings.seed)
        self._worker = GradientWorker(task, self._batches, self.optimizer, self.cluster, padding_noise)
        self._gradient_scale = self._batches.per_epoch / max(task.total_weight, 1)
        self._validations = planning.validations(settings, len(task.sizes), task.validation_size)
        self._frozen = {name for each in settings.freeze for name in layers_named(network, each, "freeze")}
        if self._frozen == network.matrices.keys() and settings.thaw_at == 1:
            raise InputError("every layer is frozen, so nothing would learn", "leave one out", "freeze")
        if state:
            self._restore(state)

    def require_improvement(self) -> None:
        """Validate the network as it starts, and never prefer a worse one. For fine-tuning."""
        self.state.initial_error = self.state.best_error = self.task.validate(self.best).error

    def fit(self, callbacks: Sequence[Callback] = (), started: float | None = None) -> Network:
        """Train to the end, unless `stopped`. `minutes` count from the monotonic time `started`."""
        state, self.stopped = self.state, False
        clock_offset = state.seconds - (started or time.monotonic())
        speed = _Speedometer(state.samples)
        with contextlib.ExitStack() as stack:
            for callback in callbacks:
                stack.enter_context(callback.running(self))
            while state.progress < 1 and not self.stopped:
                validations_done = int(state.progress * self._validations)
                self._step(clock_offset)
                speed.warm_up(state.samples)
                is_due = int(state.progress * self._validations) > validations_done
                if validated := is_due or state.skipped_steps >= MAX_SKIPPED_STEPS:
                    self._validate(speed.lap(state.samples))
                for callback in callbacks:
                    callback.after_step(self, validated)
        self._worker.release_memory()
        self.stop_requested = False
        return self.best

    def snapshot(self) -> Snapshot:
        self.optimizer.collect_agreement()
        arrays = {name: array.copy() for name, array in self.optimizer.arrays().items()}
        return Snapshot(copy.deepcopy(self.state), self.best, arrays, copy.deepcopy(self.optimizer.layers))

    def _restore(self, snapshot: Snapshot) -> None:
        arrays = self.optimizer.arrays()
        shapes, saved_shapes = (
            {name: each.shape for name, each in some.items()} for some in (arrays, snapshot.arrays)
        )
        if shapes != saved_shapes or snapshot.layers.keys() != self.optimizer.layers.keys():
            raise InputError(
                "the training state does not fit the network", "start a new run from it with --from"
            )
        for name, array in arrays.items():
            array[:] = snapshot.arrays[name]
        self.network.refresh()
        self.state, self.best = copy.deepcopy(snapshot.state), snapshot.best
        self.optimizer.layers = {name: copy.copy(snapshot.layers[name]) for name in self.optimizer.layers}

    def _step(self, clock_offset: float) -> None:
        state, settings = self.state, self.settings
        for name in self._frozen:
            self.network.matrices[name].frozen = state.progress < settings.thaw_at
        loss, weight = self._worker.accumulate(state.step)
        factor = rate_factor(settings, max(state.progress, self._epoch_progress(0.5)))
        rate = (settings.learning_rate or 0) * factor
        finite = self.optimizer.step(self._gradient_scale, rate, ema_rate(settings, state.step), self.cluster)
        # Rank 0's clock serves for all, or they would disagree on when to stop.
        clock = 0 if self.cluster.rank else time.monotonic() + clock_offset
        self.cluster.sum(shared := np.array([loss, weight, self.stop_requested, clock]))
        loss, weight, stop, seconds = shared.tolist()
        if finite and math.isfinite(loss):
            state.loss_sum, state.loss_weight = state.loss_sum + loss, state.loss_weight + weight
        else:
            state.skipped_steps += 1
        state.step, state.samples = state.step + 1, state.samples + len(self._batches[state.step])
        state.progress = min(1.0, max(self._epoch_progress(0), self._time_progress(seconds)))
        state.seconds, self.stopped = seconds, bool(stop)

    def _epoch_progress(self, ahead: float) -> float:
        epochs = self.settings.epochs
        return (self.state.step + ahead) / (epochs * self._batches.per_epoch) if epochs else 0.0

    def _time_progress(self, seconds: float) -> float:
        """The last step covers its share of the time that is left, so pauses only steepen the schedule."""
        if not self.settings.minutes:
            return 0.0
        state, allowed = self.state, 60 * self.settings.minutes
        if state.step == 1:  # Reading and compiling count, but cannot take more than half.
            state.deadline = max(allowed - min(_CLOSING_SECONDS, allowed / 10), seconds + allowed / 2)
            return 0.0
        taken = (seconds - state.seconds) / max(state.deadline - state.seconds, 1e-9)
        return state.progress + (1 - state.progress) * taken

    def _validate(self, speed: float) -> None:
        state, averaged = self.state, self.network.to_float()
        averaged.parameters[:] = self.optimizer.average
        self._worker.release_memory()  # Or validation's memory would come on top of it.
        self.optimizer.collect_agreement()
        score = self.task.validate(averaged)
        diverged = has_diverged(state, score)
        self._record(score, speed, diverged)
        if diverged:
            self._recover()
        else:
            if is_best(state, score):
                self.best, state.best_at = averaged, state.progress
            state.best_error = score.error if state.best_error is None else min(state.best_error, score.error)
        state.loss_sum = state.loss_weight = state.skipped_steps = 0
        for layer in self.optimizer.layers.values():
            layer.kept = layer.reversed = 0.0

    def _record(self, score: Score, speed: float, diverged: bool) -> None:
        state = self.state
        layers = {
            name: {
                "rate": layer.rate,
                "kept": round(1 - layer.reversed_share, 4),
                "reversed": round(layer.reversed_share, 4),
            }
            for name, layer in self.optimizer.layers.items()
            if layer.kept + layer.reversed > 0
        }
        state.history.append(
            {
                "step": state.step,
                "lines": state.samples,
                "epoch": round(state.step / self._batches.per_epoch, 3),
                "seconds": round(state.seconds, 2),
                "lines_per_second": round(speed, 1),
                "loss": state.mean_loss,
                self.task.metric: score.error,
                "skipped_steps": state.skipped_steps,
                "diverged": diverged,
                "layers": layers,
            }
        )

    def _recover(self) -> None:
        """Go back to the best weights, and slow the layers whose updates oscillate; or all, if that fails."""
        self.state.recoveries += 1
        if self.state.recoveries > _MAX_RECOVERIES:
            raise InputError("training keeps diverging", "set a lower learning_rate in a --config recipe")
        layers, is_first = self.optimizer.layers, self.state.recoveries == 1
        oscillating = [name for name, layer in layers.items() if not layer.reversed_share <= 0.5]
        slowed = oscillating if oscillating and is_first else list(layers)
        for name in slowed:
            layers[name].rate *= 0.5 if is_first else 0.25
        self.optimizer.restart_from(self.best.parameters)
        _log.warning(
            "Training diverged; back to the best weights, with a lower rate for %s.", ", ".join(slowed)
        )


class _Speedometer:
    """Samples a second from one validation to the next, without the first step, which may compile."""

    def __init__(self, samples: int) -> None:
        self._start = self._mark = samples, time.monotonic()

    def warm_up(self, samples: int) -> None:
        if self._mark is self._start:
            self._mark = samples, time.monotonic()

    def lap(self, samples: int) -> float:
        before, since = self._mark if self._mark[0] < samples else self._start
        self._mark = samples, time.monotonic()
        return (samples - before) / max(self._mark[1] - since, 1e-9)
