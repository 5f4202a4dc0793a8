"""Layers in a row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lstmnet import ops
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.layer import Backward, Gradients, Layer, Loss, Pass
from lstmnet.network.layers.container import Container
from lstmnet.network.layers.convolve import Convolve
from lstmnet.network.layers.maxpool import Maxpool


@dataclass(eq=False, init=False, repr=False)
class Series(Container):
    """Each layer feeds the next."""

    @property
    def loss(self) -> Loss:  # type: ignore[override]
        return self.layers[-1].loss

    def output_shape(self, shape: Shape) -> Shape:
        for layer in self.layers:
            shape = layer.output_shape(shape)
        return shape

    def is_bounded(self, input_is_bounded: bool) -> bool:
        for layer in self.layers:
            input_is_bounded = layer.is_bounded(input_is_bounded)
        return input_is_bounded

    @ops.deferrable
    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        steps = []  # The stages that a backward pass must visit, with their inputs and outputs.
        for index, (layer, options) in enumerate(self._stages()):
            out, stage_backward = run.within(index).call(layer, x, **options)
            if out.needs_delta:
                steps.append((stage_backward, x, out))
            x = out

        def backward(deltas: np.ndarray, gradients: Gradients) -> np.ndarray | None:
            deltas = ops.as_deltas(deltas, x.data.shape)
            for stage_backward, stage_input, stage_output in reversed(steps):
                below = stage_backward(deltas, gradients)
                if below is None or not stage_input.needs_delta:
                    return None
                if run.rescale_deltas:
                    ops.rescale_lines(below, stage_input.strides, deltas, stage_output.strides)
                deltas = below
            return deltas if steps else None

        return x, backward

    def _stages(self) -> Iterator[tuple[Layer, dict[str, tuple[int, int]]]]:
        """Each layer and its options. A Convolve absorbs the Maxpool after it; subclasses do not."""
        waiting = list(reversed(self.layers))
        while waiting:
            layer, after = waiting.pop(), waiting[-1] if waiting else None
            if type(layer) is Convolve and type(after) is Maxpool and layer.can_pool(after.window):
                waiting.pop()
                yield layer, {"pool": after.window}
            else:
                yield layer, {}
