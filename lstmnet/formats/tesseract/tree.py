"""Tesseract's tree of layers, as a file stores it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from lstmnet.formats.tesseract.binary import Cursor, DamageError, pack, pack_string, pack_vector

Axes = Literal["x", "y", "xy"]

PARALLEL_KINDS = {"Parallel", "Replicated", "ParBidiLSTM", "DepParUDLSTM", "Par2dLSTM"}
REVERSING_KINDS: dict[str, Axes] = {"RTLReversed": "x", "TTBReversed": "y", "XYTranspose": "xy"}
FEEDBACK_KINDS = {"LSTMSoftmax", "LSTMBinarySoftmax"}
LSTM_KINDS = {"LSTM", "SummLSTM", *FEEDBACK_KINDS}
DENSE_KINDS = {"Logistic", "Tanh", "Relu", "Linear", "LinLogistic", "LinTanh", "Softmax", "SoftmaxNoCTC"}
_CONTAINER_KINDS = {"Series", *PARALLEL_KINDS, *REVERSING_KINDS}
_SIZE_FIELDS = {"Input": "5i", "Convolve": "2i", "Maxpool": "2i", "Reconfig": "2i"}

MAX_LAYERS = 1000
MAX_NESTING = 24
# lstmtraining continues at the rate in the file, whatever its flags say. This is tesstrain's for fine-tuning.
LEARNING_RATE = 1e-4

_TRAINING, _PAUSED = 1, 2  # A layer's training state.
_RATE_PER_LAYER, _ADAM_LAYER = 64, 128  # A layer's flags.
_INT8, _ADAM_MATRIX, _DOUBLES = 1, 4, 128  # A matrix's flags.


class Weights(NamedTuple):
    values: np.ndarray  # (outputs, inputs + 1), float32 or int8
    scales: np.ndarray | None  # (outputs,) for int8


@dataclass
class Node:
    """One layer.

    `sizes` is (batch, height, width, depth, loss) for Input, (half x, half y) for Convolve, and (x, y) for
    Maxpool and Reconfig. An LSTM has one matrix per gate; with feedback, its child is its softmax.
    """

    kind: str
    inputs: int
    outputs: int
    sizes: tuple[int, ...] = ()
    weights: list[Weights] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)

    @property
    def weight_count(self) -> int:
        own = sum(weights.values.size for weights in self.weights)
        return own + sum(child.weight_count for child in self.children)


def starts_with_tree(data: bytes) -> bool:
    """Whether this is a checkpoint or a bare `lstm` component."""
    return data.startswith(b"\0" + pack_string("Series"))


def read_tree(cursor: Cursor) -> Node:
    layers = 0

    def read(nesting: int) -> Node:
        nonlocal layers
        layers += 1
        if layers > MAX_LAYERS or nesting > MAX_NESTING:
            raise DamageError(f"it has over {MAX_LAYERS} layers or nests them over {MAX_NESTING} deep")
        cursor.take(1)  # A type number of 0, which says that the type follows by name.
        kind = cursor.string().decode(errors="replace")
        state, _, flags, inputs, outputs, _ = cursor.fields("2b4i")
        cursor.string()  # The layer's name.
        node = Node(kind, inputs, outputs)
        if kind in _SIZE_FIELDS:
            node.sizes = cursor.fields(_SIZE_FIELDS[kind])
        elif kind in DENSE_KINDS:
            node.weights = [_read_weights(cursor, state)]
        elif kind in LSTM_KINDS:
            gate_inputs = cursor.count()
            node.weights = [_read_weights(cursor, state) for _ in range(4)]
            if kind in FEEDBACK_KINDS:
                node.children = [read(nesting + 1)]
            elif gate_inputs == inputs + 2 * len(node.weights[0].values):  # 2-D: a second forget gate.
                node.weights.append(_read_weights(cursor, state))
        elif kind in _CONTAINER_KINDS:
            node.children = [read(nesting + 1) for _ in range(cursor.count())]
            if flags & _RATE_PER_LAYER:
                cursor.vector("<f4")
        else:
            raise DamageError(f"it has a layer of unknown type {kind[:24]!r}")
        return node

    return read(0)


def _read_weights(cursor: Cursor, state: int) -> Weights:
    (mode,) = cursor.fields("B")
    if not mode & _DOUBLES:
        raise DamageError("its weights are in a layout that Tesseract 5 does not read either")
    if mode & _INT8:
        values = _read_array(cursor, "i1")
        scales = cursor.vector("<f8")[: len(values)]
        if len(scales) < len(values):
            raise DamageError("its int8 weights lack scales")
        return Weights(values, _to_float32(scales))
    values = _read_array(cursor, "<f8")
    if state == _TRAINING:
        for _ in range(2 if mode & _ADAM_MATRIX else 1):  # The optimizer's state.
            _read_array(cursor, "<f8")
    return Weights(_to_float32(values), None)


def _read_array(cursor: Cursor, dtype: str) -> np.ndarray:
    rows, columns = cursor.fields("2I")
    if not rows or not columns:
        raise DamageError("it has an empty matrix")
    return cursor.array(dtype, 1 + rows * columns)[1:].reshape(rows, columns)  # The first item is a filler.


def _to_float32(values: np.ndarray) -> np.ndarray:
    # Trained weights stay under 100. The limit also catches NaN, and keeps float32 sums finite.
    if not (np.abs(values) < 1e9).all():
        raise DamageError("it has weights that are huge or not numbers")
    return values.astype(np.float32)


def write_tree(node: Node, needs_backprop: bool = False) -> list[bytes]:
    """In pieces, as joining them would copy the weights.

    `needs_backprop` tells lstmtraining that layers before this one have weights to train.
    """
    flags = _RATE_PER_LAYER | _ADAM_LAYER
    header = pack("2b4i", _PAUSED, needs_backprop, flags, node.inputs, node.outputs, node.weight_count)
    pieces = [b"\0", pack_string(node.kind), header, pack_string(node.kind)]
    if node.kind in _SIZE_FIELDS:
        pieces.append(pack(_SIZE_FIELDS[node.kind], *node.sizes))
    elif node.kind in LSTM_KINDS:
        pieces.append(pack("i", node.weights[0].values.shape[1] - 1))
    elif node.kind in _CONTAINER_KINDS:
        pieces.append(pack("I", len(node.children)))
    for weights in node.weights:
        pieces += _write_weights(weights)
    for child in node.children:
        pieces += write_tree(child, needs_backprop)
        needs_backprop |= node.kind == "Series" and child.weight_count > 0
    if node.kind in _CONTAINER_KINDS:
        pieces.append(pack_vector([LEARNING_RATE] * len(node.children), "<f4"))
    return pieces


def _write_weights(weights: Weights) -> list[bytes]:
    mode, (values, scales) = _DOUBLES | _ADAM_MATRIX, weights
    if scales is None:
        return [pack("B2Id", mode, *values.shape, 0), values.astype("<f8", order="C").tobytes()]
    return [pack("B2Ib", mode | _INT8, *values.shape, 0), values.tobytes(), pack_vector(scales, "<f8")]
