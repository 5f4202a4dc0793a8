"""One step's gradient: threads take whole samples through augmentation, forward and backward."""

import math
from typing import NamedTuple

import numpy as np

from lstmnet import ops
from lstmnet.cluster import Cluster, blocks_of
from lstmnet.network import Pass, Workspace
from lstmnet.network.replay import Replayer
from lstmnet.threads import balanced
from lstmnet.training.optimizer import Optimizer
from lstmnet.training.schedule import BucketSampler
from lstmnet.training.task import Sample, Task

_PASS_PIXELS = 320_000  # A thread takes its samples in passes of at most this size, or one sample.
# Kernels push Python out of the caches, so it runs three times as fast in long stretches.
_PASSES_AT_ONCE, _STEPS_AT_ONCE = 4, 8

Share = list[tuple[Sample, int]]  # Samples with their random keys.


class _Step(NamedTuple):
    key: int
    passes: list[list[Share]]  # For each of this rank's threads that has any.
    weight: float


class GradientWorker:
    """Adds to the optimizer's gradients. Every random draw depends on the seed and step alone."""

    def __init__(
        self,
        task: Task,
        batches: BucketSampler,
        optimizer: Optimizer,
        cluster: Cluster,
        padding_noise: bool = True,
    ) -> None:
        self._padding_noise = padding_noise
        self.task, self.optimizer, self.cluster = task, optimizer, cluster
        self.network, self.settings, self.threads = optimizer.network, optimizer.settings, optimizer.threads
        self._gradients = [self.network.views(row) for row in optimizer.gradients]
        self._batches = batches
        self._drawn: dict[int, _Step] = {}
        self.release_memory()

    def accumulate(self, step: int) -> tuple[float, float]:
        """Return the loss and its weight, over this rank's part of the step's examples."""
        if step not in self._drawn:
            self._drawn = {each: self._draw(each) for each in range(step, step + _STEPS_AT_ONCE)}
        step_key, mine, weight = self._drawn[step]

        def work(thread: int) -> float:
            groups = blocks_of(mine[thread], _PASSES_AT_ONCE)
            return sum(self._learn(passes, thread, step_key, len(mine) == 1) for passes in groups)

        return sum(self.threads.map(work, range(len(mine)))), weight

    def release_memory(self) -> None:
        self._workspaces = [Workspace() for _ in self._gradients]
        self._replayers = [Replayer(self.network, gradients) for gradients in self._gradients]

    def _draw(self, step: int) -> _Step:
        rng, numbers = np.random.default_rng([self.settings.seed, 2, step]), self._batches[step]
        step_key, *keys = rng.integers(1 << 32, size=1 + len(numbers)).tolist()
        keyed = zip(self.task.draw(numbers, rng), keys, strict=True)
        shares = balanced(keyed, self.cluster.size * self.threads.count, _cost)
        mine = [share for share in shares[self.cluster.rank :: self.cluster.size] if share]
        return _Step(
            step_key, list(map(_passes, mine)), sum(sample.weight for share in mine for sample, _ in share)
        )

    def _learn(self, passes: list[Share], thread: int, step_key: int, alone: bool) -> float:
        workspace, losses = self._workspaces[thread], []
        workspace.reset()
        run = Pass(
            workspace,
            self.threads if alone and self.threads.count > 1 else None,
            self.optimizer.precision,
            learning=True,
            step_key=step_key,
            rescale_deltas=self.settings.rescale_deltas,
            quantize=bool(self.settings.int8_products),
            padding_noise=self._padding_noise,
        )
        with run.deferring():
            for share in passes:
                samples, keys = zip(*share, strict=True)
                run.keys = np.array(keys, np.uint32)
                x, targets = ops.call(self.task.batch, samples, workspace)
                output, backward = self._replayers[thread].forward(x, run)
                pass_losses, deltas = ops.call(self.task.loss, output, targets, workspace)
                losses.append(np.asarray(pass_losses))
                if output.needs_delta:
                    backward(deltas, self._gradients[thread])
        return sum([loss for each in losses for loss in each.ravel().tolist() if loss != math.inf])


def _cost(keyed: tuple[Sample, int]) -> int:
    return keyed[0].cost


def _passes(share: Share) -> list[Share]:
    count = -(-sum(map(_cost, share)) // _PASS_PIXELS)
    return list(filter(None, balanced(share, count, _cost))) if count > 1 else [share]
