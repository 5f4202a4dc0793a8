"""Nearest-neighbour upsampling."""

from dataclasses import dataclass

import numpy as np

from lstmnet import ops
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.layer import Backward, Gradients, Layer, Pass, as_window


@dataclass(eq=False)
class Upsample(Layer):
    """Repeats each position over a (y, x) `window`."""

    window: tuple[int, int]

    def __post_init__(self) -> None:
        self.window = as_window(self.window)

    def output_shape(self, shape: Shape) -> Shape:
        height, width = (size and size * by for size, by in zip(shape, self.window, strict=False))
        return Shape(height, width, shape.depth)

    def is_bounded(self, input_is_bounded: bool) -> bool:
        return input_is_bounded

    @ops.deferrable
    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        out, strides = ops.upsample(x.data, x.strides, self.window, run.workspace)

        def backward(deltas: np.ndarray, gradients: Gradients) -> np.ndarray:
            return ops.upsample_backward(
                ops.as_deltas(deltas, out.shape), strides, self.window, run.workspace
            )

        return NetworkIO(out, strides, x.needs_delta), backward
