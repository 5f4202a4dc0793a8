"""The layer that changes nothing."""

from dataclasses import dataclass

from lstmnet import ops
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.layer import Backward, Layer, Pass


@dataclass(eq=False)
class Identity(Layer):
    """As a branch of a Parallel, it is a skip connection."""

    def output_shape(self, shape: Shape) -> Shape:
        return shape

    def is_bounded(self, input_is_bounded: bool) -> bool:
        return input_is_bounded

    @ops.deferrable
    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        return x, lambda deltas, _: ops.as_deltas(deltas, x.data.shape)
