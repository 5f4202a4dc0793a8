"""Recording the kernel calls of a pass once, and replaying them on other batches.

A pass makes about a hundred calls. Making them anew for each batch costs several percent of its time,
all of it under the GIL.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lstmnet import ops
from lstmnet.network.io import NetworkIO
from lstmnet.network.layer import Backward, Gradients, Pass
from lstmnet.network.layers import BUILT_IN, Upsample
from lstmnet.network.layers.windowed import Windowed
from lstmnet.network.network import Network
from lstmnet.ops import FLOAT32, StrideMap, Workspace

_HEADROOM = 1.5  # Memory that is never touched costs nothing.
_MOST_STRIDE = 1024


class Replayer:
    """`network.forward` for one thread. Results last until the next call, which may be deferred too.

    The network's weights may change between calls, but not its layers. What cannot be recorded runs directly.
    """

    def __init__(self, network: Network, gradients: Gradients | None = None) -> None:
        """`gradients` are those that each backward pass will be given."""
        self._network, self._gradients = network, gradients or {}
        layers = list(network.root.walk())
        self._stride = math.prod(layer.window[1] for layer in layers if isinstance(layer, Windowed))
        # Upsample and a user's layers may depend on the lines' sizes in ways that no recording shows.
        self._can_record = self._stride <= _MOST_STRIDE and all(
            type(each) in BUILT_IN.values() and type(each) is not Upsample for each in layers
        )
        self._recording: _Recording | None = None
        self._kind: object = None
        self._workspace = Workspace()

    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        heights, width = set(x.strides.heights), self._network.input_shape.width
        is_plain = (
            len(heights) == 1
            and x.data.dtype == FLOAT32
            and not x.needs_delta
            and (not width or set(x.strides.widths) == {width})
        )
        if self._can_record and is_plain and not run.threads:
            frozen = [matrix.frozen for matrix in self._network.matrices.values()]
            kind = (
                heights,
                x.depth,
                frozen,
                run.precision,
                run.quantize,
                run.learning,
                run.rescale_deltas,
                run.keys is None,
                run.padding_noise,
            )
            if kind != self._kind or not (self._recording and self._recording.fits(x.strides)):
                self._record(x, run)
                self._kind = kind
            if self._recording:
                return self._recording.replay(x, run.keys)
        # Layers may write to scratch memory at once, so no earlier pass may still wait.
        with ops.immediately():
            self._workspace.reset()
        return self._network.forward(x, replace(run, workspace=self._workspace))

    def _record(self, x: NetworkIO, run: Pass) -> None:
        lines, columns = len(x.strides), math.ceil(_HEADROOM * sum(x.strides.widths))
        if self._recording:
            before = self._recording.strides
            lines, columns = max(lines, len(before)), max(columns, sum(before.widths))
        # With a stride to spare, no way of dividing the columns among the lines gives more rows at any layer.
        width = self._network.input_shape.width or -(-columns // lines) + self._stride
        with ops.immediately():  # A replay that still waits needs the old recording.
            strides, self._recording = StrideMap(x.strides.heights[:1] * lines, (width,) * lines), None
        try:
            self._recording = _Recording(self._network, strides, columns, x.depth, run, self._gradients)
        except ops.UnrecordableError:
            self._can_record = False


class _Recording:
    """A pass through arrays of its own, for as many lines and columns as it was made with, or fewer."""

    def __init__(
        self, network: Network, strides: StrideMap, columns: int, depth: int, run: Pass, gradients: Gradients
    ) -> None:
        workspace, self.strides, self._columns = Workspace(), strides, columns
        self._input = workspace.empty((strides.rows, depth), FLOAT32)
        self._keys = np.zeros(len(strides), np.uint32)
        run = replace(run, workspace=workspace, keys=None if run.keys is None else self._keys)
        with ops.recording() as self._forward:
            self._output, backward = network.forward(NetworkIO(self._input, strides), run)
        self._deltas = workspace.empty(self._output.data.shape, FLOAT32)
        self._backward: Callable[[], None] = lambda: None
        if self._output.needs_delta:
            with ops.recording() as self._backward:
                backward(self._deltas, gradients)

    def fits(self, strides: StrideMap) -> bool:
        return len(strides) <= len(self.strides) and sum(strides.widths) <= self._columns

    def replay(self, x: NetworkIO, keys: np.ndarray | None) -> tuple[NetworkIO, Backward]:
        count, own = len(x.strides), self.strides
        filled = StrideMap(own.heights, (*x.strides.widths, *[0] * (len(own) - count)))
        ops.copy(filled.table, own.table)
        ops.copy(ops.as_activations(x.data, filled.rows), self._input)
        if keys is not None:
            ops.copy(keys, self._keys)
        self._forward()
        strides = self._output.strides.derived_from(x.strides)
        out = self._output.data[: strides.rows]

        def backward(deltas: np.ndarray, gradients: Gradients) -> None:
            ops.copy(ops.as_deltas(deltas, out.shape), self._deltas)
            self._backward()

        return NetworkIO(out, strides, self._output.needs_delta), backward
