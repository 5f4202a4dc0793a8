"""Max pooling."""

from dataclasses import dataclass

from lstmnet import ops
from lstmnet.network.io import NetworkIO
from lstmnet.network.layer import Backward, Pass
from lstmnet.network.layers.windowed import Windowed


@dataclass(eq=False)
class Maxpool(Windowed):
    """The largest value of each channel in each window. In a Series, a Convolve before it does the work."""

    def is_bounded(self, input_is_bounded: bool) -> bool:
        return input_is_bounded

    @ops.deferrable
    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        out, strides, tape = ops.pool(x.data, x.strides, self.window, run.workspace)
        return NetworkIO(out, strides, x.needs_delta), lambda deltas, _: ops.pool_backward(tape, deltas)
