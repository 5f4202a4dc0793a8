"""Writing layers as a VGSL spec that builds them again."""

import json
from collections.abc import Mapping
from typing import Any

from lstmnet.network import vgsl
from lstmnet.network.fields import to_fields
from lstmnet.network.io import Shape
from lstmnet.network.layer import Layer, Loss
from lstmnet.network.layers import (
    BUILT_IN,
    LSTM,
    LSTM2D,
    Convolve,
    DropConnect,
    Dropout,
    FeedbackLSTM,
    FullyConnected,
    Identity,
    Maxpool,
    Parallel,
    Reconfig,
    Reversed,
    Series,
    Upsample,
)


def network_to_vgsl(shape: Shape, root: Layer) -> str:
    terms = to_vgsl(root, shape)
    inner = terms[1:-1] if type(root) is Series else terms
    return f"[1,{shape.height or 0},{shape.width or 0},{shape.depth} {inner}]"


def to_vgsl(layer: Layer, shape: Shape) -> str:
    """The term for a layer whose input has this shape."""
    # A subclass never gets its parent's term.
    short = _short_term(layer, shape) if type(layer) in BUILT_IN.values() else None
    return short or f"@{type(layer).__name__}{json.dumps(to_fields(layer), separators=(',', ':'))}"


def _short_term(layer: Layer, shape: Shape) -> str | None:
    match layer:
        case Series():
            terms = []
            for child in layer.layers:
                terms.append(to_vgsl(child, shape))
                shape = child.output_shape(shape)
            return f"[{' '.join(terms)}]"
        case Parallel():
            return _parallel_term([to_vgsl(child, shape) for child in layer.layers])
        case Reversed():
            inner = Shape(shape.width, shape.height, shape.depth) if layer.axis == "xy" else shape
            return f"R{_letter(vgsl.AXIS_LETTERS, layer.axis)} {to_vgsl(layer.layer, inner)}"
        case Convolve():
            letter = _letter(vgsl.ACTIVATION_LETTERS, layer.activation)
            return f"C{letter}{layer.window[0]},{layer.window[1]},{layer.outputs}"
        case FullyConnected() if layer.loss is Loss.NONE:
            letter = _letter(vgsl.ACTIVATION_LETTERS, layer.activation)
            return f"F{letter}{layer.outputs}" if shape[:2] == (1, 1) else f"C{letter}1,1,{layer.outputs}"
        case FullyConnected():
            dimensions = 0 if shape[:2] == (1, 1) else 1 if shape.height == 1 else 2
            return f"O{dimensions}{_letter(vgsl.LOSS_LETTERS, layer.loss)}{layer.outputs}"
        case Maxpool() | Reconfig():
            return f"{'Mp' if isinstance(layer, Maxpool) else 'S'}{layer.window[0]},{layer.window[1]}"
        case Upsample():
            return f"Up{layer.window[0]},{layer.window[1]}"
        case Identity():
            return "I"
        case LSTM():
            return f"L{'r' if layer.reverse else 'f'}{layer.axis}{'s' * layer.summarize}{layer.size}"
        case LSTM2D():
            return f"L2f{layer.size}"
        case FeedbackLSTM():
            return f"L{'E' if layer.binary else 'S'}{layer.size},{layer.outputs}"
        case Dropout() if (layer.alpha, layer.scale) == (Dropout.alpha, Dropout.scale):
            return f"D{_letter(vgsl.DROPOUT_LETTERS, layer.kind)}{_probability(layer)}"
        case DropConnect():
            return f"Dw{_probability(layer)} {to_vgsl(layer.layer, shape)}"
    return None


def _parallel_term(terms: list[str]) -> str:
    first = terms[0]
    if first.startswith("Lf") and terms == [first, "Lr" + first[2:]]:
        return "Lb" + first[2:]
    if first.startswith("L2f") and terms == [first, f"Rx {first}", f"Rx Ry {first}", f"Ry {first}"]:
        return "L2yx" + first[3:]
    return f"({' '.join(terms)})"


def _letter(letters: Mapping[str, Any], meaning: object) -> str:
    return next(letter for letter in letters if letters[letter] == meaning)


def _probability(layer: Dropout | DropConnect) -> str:
    return f"{float(layer.probability)!r}{f',{layer.seed}' if layer.seed else ''}"
