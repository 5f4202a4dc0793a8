"""Convolution."""

from dataclasses import dataclass

import numpy as np

from lstmnet import ops
from lstmnet.network.activation import Activation
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.layer import (
    Backward,
    Gradients,
    Pass,
    WeightedLayer,
    as_window,
    require_depth,
    require_positive,
    require_recorded,
)
from lstmnet.network.matrix import Matrix


@dataclass(eq=False)
class Convolve(WeightedLayer):
    """A dense layer on the (y, x) `window` around each position.

    Weight row = (dx * y + dy) * inputs + channel.
    Outside the line it sees zeros. In training it sees uniform noise there, as it will in Tesseract.
    """

    inputs: int
    outputs: int
    window: tuple[int, int] = (3, 3)
    activation: Activation = Activation.TANH

    affine = True

    def __post_init__(self) -> None:
        require_positive(inputs=self.inputs, outputs=self.outputs)
        self.window = as_window(self.window)
        if not all(size % 2 for size in self.window):
            raise ValueError(f"a convolution's window must be odd, not {self.window}")
        self.matrix = Matrix.zeros(self.window[0] * self.window[1] * self.inputs, self.outputs)

    def output_shape(self, shape: Shape) -> Shape:
        require_depth(self, shape.depth, self.inputs)
        return shape._replace(depth=self.outputs)

    @property
    def prefix(self) -> str:
        return "dense" if self.window == (1, 1) else "conv"

    def is_bounded(self, input_is_bounded: bool) -> bool:
        return self.activation.is_bounded

    def can_pool(self, window: tuple[int, int]) -> bool:
        return self.activation is not Activation.SOFTMAX and window[0] * window[1] <= ops.MAX_FUSED_POOL

    @ops.deferrable
    def forward(self, x: NetworkIO, run: Pass, pool: tuple[int, int] = (1, 1)) -> tuple[NetworkIO, Backward]:
        """With `pool`, the same as a Maxpool after this layer, but faster."""
        require_depth(self, x.depth, self.inputs)
        records, keys = self.records(x, run), run.line_keys() if run.padding_noise else None
        out, strides, tape = ops.convolve(
            *(
                x.data,
                x.strides,
                self.matrix,
                self.window,
                self.activation.value,
                self.dtype(run),
                run.workspace,
            ),
            pool=pool,
            noise_keys=keys,
            threads=run.threads,
            record=records,
            quantize=run.quantize,
        )

        def backward(deltas: np.ndarray, gradients: Gradients) -> np.ndarray | None:
            require_recorded(records)
            return ops.convolve_backward(tape, deltas, self.gradient_in(gradients, run), x.needs_delta)

        return NetworkIO(out, strides, records), backward
