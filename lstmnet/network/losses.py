"""How wrong an output is, and its deltas before the output layer's activation."""

import operator
from collections.abc import Sequence

import numpy as np

from lstmnet.kernels.ctc import ctc
from lstmnet.kernels.emit.memory import FLOAT32
from lstmnet.kernels.emit.queue import flush
from lstmnet.kernels.workspace import Workspace
from lstmnet.network.io import NetworkIO
from lstmnet.network.layer import Loss

_FLOOR = 1e-30


def frames_needed(loss: Loss, labels: np.ndarray | str) -> int:
    """CTC needs a blank between equal labels."""
    return len(labels) + (int(sum(map(operator.eq, labels, labels[1:]))) if loss is Loss.CTC else 0)


def compute_loss(
    loss: Loss,
    output: NetworkIO,
    labels: Sequence[np.ndarray],
    blank: int,
    workspace: Workspace | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each line's loss, and the deltas of their sum, (rows, classes).

    Without CTC, step i is label i and `blank` pads the end. A line with too few steps for its labels has an
    infinite loss and no deltas.
    """
    if loss is Loss.NONE:
        raise ValueError("the network has no output layer, and so no loss")
    used = np.concatenate([*labels, [blank]])
    if used.min() < 0 or used.max() >= output.depth:
        raise ValueError(f"labels must be classes from 0 to {output.depth - 1}")
    workspace = workspace or Workspace()
    probabilities, deltas = output.data_as(FLOAT32), workspace.empty(output.data.shape, FLOAT32)
    starts = output.strides.starts
    if loss is Loss.CTC:
        return ctc(probabilities, starts, labels, blank, deltas, workspace), deltas
    flush()
    lines = zip(labels, map(slice, starts, starts[1:]), strict=True)
    losses = [_cross_entropy(probabilities[rows], each, blank, deltas[rows], loss) for each, rows in lines]
    return np.array(losses), deltas


def _cross_entropy(
    probabilities: np.ndarray, labels: np.ndarray, blank: int, deltas: np.ndarray, loss: Loss
) -> float:
    if len(labels) > len(probabilities):
        deltas[:] = 0
        return np.inf
    targets = np.full(len(probabilities), blank)
    targets[: len(labels)] = labels
    right = np.arange(len(targets)), targets
    deltas[:] = probabilities
    deltas[right] -= 1
    likelihoods = probabilities[right]
    if loss is Loss.LOGISTIC:  # Every class is a decision of its own.
        likelihoods = 1 - probabilities
        likelihoods[right] = probabilities[right]
    return float(-np.log(np.maximum(likelihoods, _FLOOR), dtype=np.float64).sum())
