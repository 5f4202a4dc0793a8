"""The two-dimensional LSTM, and the LSTM that is fed its own softmax."""

from typing import NamedTuple

import numpy as np

from lstmnet.kernels import wavefront as kernels
from lstmnet.kernels.emit.memory import FLOAT32, INT8, WORD, span_widths
from lstmnet.kernels.emit.tile import ROW_MULTIPLE, panel_width
from lstmnet.kernels.packing import Layout
from lstmnet.kernels.workspace import Workspace
from lstmnet.ops.checks import as_deltas, require_unreset
from lstmnet.ops.elementwise import cast
from lstmnet.ops.linear import add_dense_gradient
from lstmnet.ops.strides import StrideMap
from lstmnet.ops.weights import Weights


class _Schedule(NamedTuple):
    order: np.ndarray  # (rows,): in the order of computation
    groups: np.ndarray  # (groups + 1,): where each begins in `order`. Its rows do not depend on each other.
    neighbours: np.ndarray  # (sides, rows): the row to the left, and the one above; `rows` outside the line


class Tape(NamedTuple):
    """What the forward pass leaves for the backward pass. The kernels give the arrays' shapes."""

    schedule: _Schedule
    weights: Weights
    softmax: Weights | None
    feedback: str
    depth: int  # Of the input.
    joined: np.ndarray
    slopes: np.ndarray
    carries: np.ndarray
    hidden: np.ndarray
    probabilities: np.ndarray
    workspace: Workspace
    resets: int


def wavefront_lstm(
    values: np.ndarray,
    strides: StrideMap,
    weights: Weights,
    workspace: Workspace,
    *,
    softmax: Weights | None = None,
    binary: bool = False,
    record: bool = False,
) -> tuple[np.ndarray, Tape | None]:
    """The float32 output of `LSTM2D` or, with a `softmax`, of `FeedbackLSTM`; and the tape, if recorded.

    Those layers describe the weights. This is not deferrable, as NumPy plans the steps.
    """
    values, dtype = cast(values, strides, FLOAT32, workspace), INT8 if weights.is_int8 else FLOAT32
    (rows, depth), gates = values.shape, weights.values.shape[1]
    sides, classes = (1, softmax.values.shape[1]) if softmax else (2, 0)
    size, feedback_depth = gates // (3 + sides), (classes - 1).bit_length() if binary else classes
    feedback = "nothing" if not softmax else "bits" if binary else "probabilities"
    joined_depth, schedule = depth + feedback_depth + sides * size, _schedule(strides, sides)
    packed = packed_softmax = weights.packed(Layout(dtype, 1, joined_depth, (3 + sides) * size))
    if softmax:
        softmax.require_for(dtype)
        packed_softmax = softmax.packed(Layout(dtype, 1, size, classes))

    def with_zero_row(columns: int) -> np.ndarray:
        array = workspace.empty((rows + 1, columns), FLOAT32)
        array[-1] = 0
        return array

    cells, hidden, probabilities = map(with_zero_row, (size, size, classes))
    joined = workspace.whole_words(rows if record else ROW_MULTIPLE, joined_depth, dtype)
    slopes, carries = (workspace.empty((rows * record, n), FLOAT32) for n in (gates, (sides + 1) * size))
    kernels.forward(
        *(values, *schedule, packed, packed_softmax, joined, slopes, carries),
        workspace.empty((ROW_MULTIPLE, max(packed.shape[1], packed_softmax.shape[1])), WORD),
        workspace.whole_words(ROW_MULTIPLE, size, dtype),
        *(cells, hidden, probabilities, with_zero_row(feedback_depth) if binary else probabilities),
        sides=sides,
        feedback=feedback,
        panels=(panel_width(gates), panel_width(classes)),
        widths=span_widths(depth, size, classes, feedback_depth),
        record=record,
    )
    recorded = joined, slopes, carries, hidden, probabilities
    tape = Tape(schedule, weights, softmax, feedback, depth, *recorded, workspace, workspace.resets)
    return (probabilities if softmax else hidden)[:-1], tape if record else None


def wavefront_lstm_backward(
    tape: Tape | None,
    deltas: np.ndarray,
    gradient: np.ndarray | None,
    softmax_gradient: np.ndarray | None = None,
) -> np.ndarray:
    """Add to each gradient that is given, and return the input's deltas. `deltas` precede any softmax."""
    if tape is None:
        raise ValueError("an LSTM can go backward only if it was recorded")
    workspace, softmax, depth = tape.workspace, tape.softmax, tape.depth
    require_unreset(workspace, tape.resets)
    if tape.weights.is_int8:
        raise ValueError("deltas cannot pass through int8 weights; call to_float first")
    (rows, gates), joined_depth = tape.slopes.shape, tape.joined.shape[1]
    sides, size, classes = len(tape.schedule.neighbours), tape.hidden.shape[1], tape.probabilities.shape[1]
    packed = packed_softmax = tape.weights.packed(Layout(FLOAT32, 1, gates, joined_depth, backward=True))
    if softmax:
        packed_softmax = softmax.packed(Layout(FLOAT32, 1, classes, size, backward=True))
    class_deltas, hidden_deltas, cell_deltas = (
        workspace.zeros((rows + 1, columns), FLOAT32) for columns in (classes, size, size)
    )
    (class_deltas if softmax else hidden_deltas)[:-1] = as_deltas(deltas, (rows, classes or size))
    gate_deltas, input_deltas = (workspace.empty((rows, columns), FLOAT32) for columns in (gates, depth))
    kernels.backward(
        *(*tape.schedule, packed, packed_softmax, tape.slopes, tape.carries, tape.probabilities),
        joined_depth - depth - sides * size,
        workspace.empty((ROW_MULTIPLE, max(packed.shape[1], packed_softmax.shape[1])), FLOAT32),
        *(class_deltas, hidden_deltas, cell_deltas, gate_deltas, input_deltas),
        sides=sides,
        feedback=tape.feedback,
        panels=(panel_width(joined_depth), panel_width(size)),
        widths=span_widths(depth, size, classes),
    )
    if gradient is not None:
        add_dense_gradient(tape.joined, gate_deltas, gradient, workspace)
    if softmax_gradient is not None:
        add_dense_gradient(tape.hidden[:-1], class_deltas[:-1], softmax_gradient, workspace)
    return input_deltas


def _schedule(strides: StrideMap, sides: int) -> _Schedule:
    """A wave is one column of every line or, with two sides, one diagonal."""
    starts, heights, widths = (
        np.array(each, WORD) for each in (strides.starts, strides.heights, strides.widths)
    )
    rows, height = np.arange(strides.rows, dtype=WORD), np.repeat(heights, heights * widths)
    x, y = np.divmod(rows - np.repeat(starts[:-1], heights * widths), height)
    left, above = np.where(x > 0, rows - height, len(rows)), np.where(y > 0, rows - 1, len(rows))
    waves = x + y if sides == 2 else x
    sizes = np.bincount(waves)
    # Short keys sort fastest.
    order = np.argsort(waves.astype(np.min_scalar_type(len(sizes))), kind="stable")
    place_in_wave = rows - np.repeat(np.cumsum(sizes) - sizes, sizes)
    groups = np.append(np.flatnonzero(place_in_wave % ROW_MULTIPLE == 0), len(rows))
    return _Schedule(order, groups, np.stack([left, above][:sides]))
