"""Dropping activations at random, in training only."""

import enum
import math
import operator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lstmnet import ops
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.layer import Backward, Gradients, Layer, Pass

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


class DropoutKind(enum.Enum):
    INVERTED = "inverted"  # Scales what it keeps up, in training.
    PLAIN = "plain"  # Scales everything down, at inference.
    ALPHA = "alpha"  # Keeps a zero mean and a unit variance.


def require_probability(probability: float) -> None:
    if not 0 <= probability <= 1:
        raise ValueError(f"a dropout probability must be from 0 to 1, not {probability}")


@dataclass(eq=False)
class Dropout(Layer):
    """Drops each value with `probability`. The mask depends on `seed`, the line's key and the position."""

    probability: float = 0.5
    kind: DropoutKind = DropoutKind.INVERTED
    seed: int = 0
    # Alpha dropout drops to -alpha * scale, where the SELU with these constants saturates.
    alpha: float = SELU_ALPHA
    scale: float = SELU_SCALE

    def __post_init__(self) -> None:
        require_probability(self.probability)
        self.kind, self.seed = DropoutKind(self.kind), operator.index(self.seed)
        if not math.isfinite(self.alpha * self.scale):
            raise ValueError("alpha and scale must be finite")

    @classmethod
    def one_in(cls, count: int, **options: Any) -> Self:
        return cls(1 / count, **options)

    @property
    def inference_scale(self) -> float:
        return 1 - self.probability if self.kind is DropoutKind.PLAIN else 1.0

    def output_shape(self, shape: Shape) -> Shape:
        return shape

    def is_bounded(self, input_is_bounded: bool) -> bool:
        return input_is_bounded

    @ops.deferrable
    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        keys = run.line_keys(self.seed)
        scale, shift, fill = self._training_terms()

        def apply(values: np.ndarray, shift: float, fill: float) -> np.ndarray:
            if keys is None:
                return ops.cast(values, x.strides, None, run.workspace, self.inference_scale)
            return ops.drop(values, x.strides, keys, self.probability, (scale, shift), fill, run.workspace)

        def backward(deltas: np.ndarray, gradients: Gradients) -> np.ndarray:
            return apply(ops.as_deltas(deltas, x.data.shape), 0.0, 0.0)

        return NetworkIO(apply(x.data, shift, fill), x.strides, x.needs_delta), backward

    def mask(self, x: NetworkIO, run: Pass) -> np.ndarray:
        """True where `forward(x, run)` keeps a value, (rows, depth)."""
        if not (keys := run.line_keys(self.seed)):
            return np.ones(x.data.shape, bool)
        zeros = np.zeros(x.data.shape, ops.FLOAT32)
        with ops.immediately():
            return ops.drop(zeros, x.strides, keys, self.probability, (0, 1), 0, run.workspace) != 0

    def _training_terms(self) -> tuple[float, float, float]:
        """A kept value becomes value * scale + shift, and a dropped one the fill."""
        dropped, kept = self.probability, 1 - self.probability
        if not kept:
            return 0.0, 0.0, 0.0
        if self.kind is DropoutKind.ALPHA:
            floor = -self.alpha * self.scale
            scale = (kept * (1 + dropped * floor**2)) ** -0.5
            return scale, -scale * dropped * floor, scale * kept * floor
        return 1 / kept if self.kind is DropoutKind.INVERTED else 1.0, 0.0, 0.0
