"""Space to depth."""

from dataclasses import dataclass

import numpy as np

from lstmnet import ops
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.layer import Backward, Gradients, Pass
from lstmnet.network.layers.windowed import Windowed


@dataclass(eq=False)
class Reconfig(Windowed):
    """Moves each window into depth: channel = (dx * y + dy) * depth + input channel."""

    def output_shape(self, shape: Shape) -> Shape:
        return super().output_shape(shape)._replace(depth=shape.depth * self.window[0] * self.window[1])

    def is_bounded(self, input_is_bounded: bool) -> bool:
        return input_is_bounded

    @ops.deferrable
    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        values, (pool_y, pool_x) = ops.as_activations(x.data, x.strides.rows), self.window
        in_place = pool_x == 1 and all(height % pool_y == 0 for height in x.strides.heights)
        rows = None if in_place else x.strides.row_order(self._by_window)
        out = (values if rows is None else ops.gather(values, rows)).reshape(-1, x.depth * pool_y * pool_x)

        def backward(deltas: np.ndarray, gradients: Gradients) -> np.ndarray:
            deltas = ops.as_deltas(deltas, out.shape).reshape(-1, x.depth)
            return deltas if rows is None else ops.gather_backward(deltas, rows, len(values))

        return NetworkIO(out, x.strides.divided(self.window), x.needs_delta), backward

    def _by_window(self, rows: np.ndarray) -> np.ndarray:
        """(width, height) -> (windows across, windows down, x, y)"""
        y, x = self.window
        width, height = rows.shape[0] // x, rows.shape[1] // y
        return rows[: width * x, : height * y].reshape(width, x, height, y).swapaxes(1, 2)
