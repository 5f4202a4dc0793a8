"""Running a layer on flipped lines."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lstmnet import ops
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.layer import Backward, Gradients, Layer, Pass
from lstmnet.ops import StrideMap

_TURNS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"x": np.flipud, "y": np.fliplr, "xy": np.transpose}


@dataclass(eq=False)
class Reversed(Layer):
    """Runs `layer` on lines flipped in "x" or in "y", or transposed ("xy"), and undoes that on its output."""

    layer: Layer
    axis: Literal["x", "y", "xy"]

    def __post_init__(self) -> None:
        if self.axis not in _TURNS:
            raise ValueError(f'axis must be "x", "y" or "xy", not {self.axis!r}')
        self.loss = self.layer.loss

    def output_shape(self, shape: Shape) -> Shape:
        def turned(shape: Shape) -> Shape:
            return Shape(shape.width, shape.height, shape.depth) if self.axis == "xy" else shape

        return turned(self.layer.output_shape(turned(shape)))

    def is_bounded(self, input_is_bounded: bool) -> bool:
        return self.layer.is_bounded(input_is_bounded)

    @ops.deferrable
    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        turned, input_rows = self._turned(x)
        inner, inner_backward = run.call(self.layer, turned)
        out, output_rows = self._turned(inner)

        def backward(deltas: np.ndarray, gradients: Gradients) -> np.ndarray | None:
            below = inner_backward(ops.gather_backward(deltas, output_rows, len(output_rows)), gradients)
            return None if below is None else ops.gather_backward(below, input_rows, len(input_rows))

        return out, backward

    def _turned(self, x: NetworkIO) -> tuple[NetworkIO, np.ndarray]:
        values, rows = ops.as_activations(x.data, x.strides.rows), x.strides.row_order(_TURNS[self.axis])
        strides = StrideMap(x.strides.widths, x.strides.heights) if self.axis == "xy" else x.strides
        return NetworkIO(ops.gather(values, rows), strides, x.needs_delta), rows
