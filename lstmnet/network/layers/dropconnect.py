"""Dropping weights at random, in training only."""

import operator
from dataclasses import dataclass

import numpy as np

from lstmnet import ops
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.layer import Backward, Gradients, Layer, Pass
from lstmnet.network.layers.dropout import require_probability
from lstmnet.network.matrix import Matrix
from lstmnet.ops import FLOAT32


@dataclass(eq=False)
class DropConnect(Layer):
    """Drops each weight of `layer`, biases excepted, and scales the rest up. Lines of a step share a mask."""

    layer: Layer
    probability: float = 0.5
    seed: int = 0

    def __post_init__(self) -> None:
        require_probability(self.probability)
        self.seed, self.loss = operator.index(self.seed), self.layer.loss

    def output_shape(self, shape: Shape) -> Shape:
        return self.layer.output_shape(shape)

    def is_bounded(self, input_is_bounded: bool) -> bool:
        return self.layer.is_bounded(input_is_bounded)

    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        if run.keys is None:
            return self.layer.forward(x, run)
        random = np.random.default_rng([run.step_key, run.place, self.seed])
        masks: dict[Matrix, tuple[Matrix, np.ndarray]] = {}

        def thin(matrix: Matrix) -> Matrix:
            kept = random.random(matrix.values.shape, FLOAT32) >= self.probability
            mask = kept / FLOAT32.type(1 - self.probability or 1)
            mask[-1] = 1
            thinned = Matrix(matrix.to_float().values * mask)
            thinned.frozen = matrix.frozen
            masks[thinned] = matrix, mask
            return thinned

        out, inner_backward = self.layer.map_matrices(thin).forward(x, run.within(0))

        def backward(deltas: np.ndarray, gradients: Gradients) -> np.ndarray | None:
            inner = {thinned: np.zeros_like(thinned.values) for thinned in masks}
            input_deltas = inner_backward(deltas, inner)
            for thinned, (matrix, mask) in masks.items():
                if not matrix.frozen:
                    ops.require_buffer("a gradient", gradients[matrix], mask.shape)
                    gradients[matrix][...] += inner[thinned] * mask
            return input_deltas

        return out, backward
