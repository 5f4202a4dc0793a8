"""Connectionist temporal classification: the exact loss and its gradient.

Scores are logarithms held in float64, so that lines of any length neither underflow nor drift; only their
differences go through the float32 vector functions.
"""

import numpy as np

from lstmnet.kernels.emit.functions import absolute, exp, log
from lstmnet.kernels.emit.kernel import kernel
from lstmnet.kernels.emit.memory import FLOAT32, WIDE, WORD, Array, Span, spans
from lstmnet.kernels.emit.values import F32, F64, Value, Variable, constant, loop, maximum, where
from lstmnet.kernels.workspace import Workspace

_IMPOSSIBLE = -1e30  # Unlike -inf, it can be subtracted from itself.
_FLOAT64 = np.dtype(np.float64)


def ctc(
    probabilities: np.ndarray, labels: np.ndarray, blank: int, deltas: np.ndarray, workspace: Workspace
) -> float:
    """Return -log p(labels), and write its gradient by the softmax's scores. Arrays are (frames, classes).

    Where the frames are too few for the labels, the loss is infinite and the gradient zero.
    """
    states = (len(labels) + WIDE) & -WIDE
    padded = np.full(states, blank, WORD)
    padded[: len(labels)] = labels
    loss = np.empty(1)
    arriving = workspace.empty((len(probabilities), states), _FLOAT64)
    scores, row = workspace.empty((4, states + WIDE), _FLOAT64), workspace.empty((states,), FLOAT32)
    _ctc(probabilities, padded, len(labels), blank, arriving, scores, row, deltas, loss)
    if loss[0] > -_IMPOSSIBLE / 2:
        deltas[:] = 0
        return np.inf
    return float(loss[0])


def _log_add(a: Value, b: Value) -> Value:
    return maximum(a, b) + log(1.0 + exp(-absolute(a - b).to(F32))).to(F64)


@kernel
def _ctc(
    probabilities: Array,
    labels: Array,
    count: Value,
    blank: Value,
    arriving: Array,  # (frames, states): the score of reaching each label, before the frame's own probability
    scores: Array,
    row: Array,
    deltas: Array,
    loss: Array,
) -> None:
    frames, states = probabilities.shape[0], labels.shape[0]
    # State i is label i and the blank before it. Rows begin one place in, so that state -1 exists.
    on_blank, on_label, fresh, repeats = (scores.row(index) + 1 for index in range(4))

    def restart() -> None:
        for state in loop(states + 1, -1):
            on_blank[state] = on_label[state] = fresh[state] = _IMPOSSIBLE

    def gather(frame: Value) -> Value:
        """Put the frame's probability of each label in `row`; return the blank's logarithm."""
        for state in loop(states):
            row[state] = probabilities.row(frame)[labels[state]]
        return log(probabilities.row(frame)[blank]).to(F64)

    def shifted(span: Span, by: int) -> Span:
        return Span(span.start + by, span.lanes)

    for state in loop(states + 1):
        repeats[state] = 0.0
    for state in loop(count, 1):
        repeats[state] = where(labels[state].equals(labels[state - 1]), 1.0, 0.0)

    restart()
    on_blank[0] = 0.0
    for frame in loop(frames):
        blank_score = gather(frame)
        for span in spans(states, (WIDE,)):
            to_blank = _log_add(on_blank[span], on_label[shifted(span, -1)])
            # A repeated label must be entered from the blank.
            to_label = _log_add(on_label[span], where(repeats[span] > 0.0, on_blank[span], to_blank))
            arriving.row(frame)[span] = to_label
            on_blank[span] = to_blank + blank_score
        for span in spans(states, (WIDE,)):
            on_label[span] = arriving.row(frame)[span] + log(row[span]).to(F64)
    total = _log_add(on_blank[count], on_label[count - 1])
    loss[0] = -total

    restart()
    on_blank[count] = 0.0
    for frames_done in loop(frames):
        frame = frames - 1 - frames_done
        blank_score = gather(frame)
        for span in spans(states, (WIDE,)):
            fresh[span] = _log_add(on_blank[span], on_label[span])
        for span in spans(states, (WIDE,)):
            after = shifted(span, 1)
            onward = where(repeats[after] > 0.0, on_blank[after], fresh[after])
            on_label[span] = _log_add(on_label[span], onward) + log(row[span]).to(F64)
            on_blank[span] = fresh[span] + blank_score
            row[span] = exp((arriving.row(frame)[span] + on_label[span] - total).to(F32))
        delta, labelled = deltas.row(frame), Variable(constant(0.0))
        delta.copy_from(probabilities.row(frame), deltas.shape[1])
        for state in loop(count):
            delta[labels[state]] -= row[state]
            labelled.value += row[state]
        delta[blank] -= 1.0 - labelled.value
