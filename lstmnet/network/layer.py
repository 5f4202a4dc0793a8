"""What all layers share: their interface, and the settings of one pass through them."""

import copy
import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lstmnet.kernels.emit.memory import FLOAT32, INT8
from lstmnet.kernels.workspace import Workspace
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.matrix import Matrix
from lstmnet.threads import Threads

Gradients = Mapping[Matrix, np.ndarray]
# Takes the float32 deltas of a layer's output, (rows, depth), and adds to the gradients of its weights.
# Returns the deltas of its input, or None if the input did not need them. It can be called once.
Backward = Callable[[np.ndarray, Gradients], np.ndarray | None]


class Loss(enum.Enum):
    NONE = "none"
    CTC = "ctc"
    SOFTMAX = "softmax"
    LOGISTIC = "logistic"


@dataclass
class Pass:
    """One run of a batch through a network. By default it only infers."""

    workspace: Workspace = field(default_factory=Workspace)
    threads: Threads | None = None  # To share the work within a layer, when lines are few.
    precision: np.dtype = FLOAT32  # Of products with float weights: float32 or bfloat16.
    learning: bool = False  # Keep what a backward pass needs.
    keys: np.ndarray | None = None  # One random uint32 a line. With them, dropout and padding noise are on.
    step_key: int = 0  # For draws that all lines of a step share.
    rescale_deltas: bool = False
    place: int = 0  # Tells layers apart in random draws.

    def within(self, index: int) -> "Pass":
        """The pass as the index-th part of the current layer sees it."""
        if self.keys is None:
            return self
        inner = Pass(**vars(self))
        inner.place = (self.place * 0x01000193 + (index + 1) * 0x9E3779B1) & 0xFFFFFFFF
        return inner

    def line_keys(self, seed: int = 0) -> np.ndarray:
        assert self.keys is not None
        return self.keys ^ np.uint32((self.place + seed * 0x85EBCA6B) & 0xFFFFFFFF)


class Layer(ABC):
    """Maps a NetworkIO to another. It keeps nothing between calls, so threads can share it."""

    loss = Loss.NONE  # The loss that its output is meant for.

    @abstractmethod
    def output_shape(self, shape: Shape) -> Shape:
        """Raises ValueError if the layer cannot take this shape."""

    @abstractmethod
    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        """Return the output and the function that backpropagates through it."""

    @property
    def children(self) -> tuple["Layer", ...]:
        return ()

    def with_children(self, children: tuple["Layer", ...]) -> Self:
        return self

    def is_bounded(self, input_is_bounded: bool) -> bool:
        """Whether the output stays within [-1, 1] at inference, and so fits int8."""
        return input_is_bounded

    def walk(self) -> Iterator["Layer"]:
        """This layer and all within it, in the order of the spec."""
        yield self
        for child in self.children:
            yield from child.walk()

    def map_matrices(self, change: Callable[[Matrix], Matrix]) -> Self:
        """A copy of this layer with other weights."""
        return self.with_children(tuple(child.map_matrices(change) for child in self.children))


class WeightedLayer(Layer):
    """A layer with one matrix of weights."""

    matrix: Matrix

    def map_matrices(self, change: Callable[[Matrix], Matrix]) -> Self:
        changed = copy.copy(self)
        changed.matrix = change(self.matrix)
        return super(WeightedLayer, changed).map_matrices(change)

    def initial_weights(self, random: np.random.Generator) -> np.ndarray:
        """Weights that keep the size of the signal from layer to layer."""
        inputs, outputs = self.matrix.values.shape
        weights = random.uniform(-1, 1, (inputs, outputs)) * np.sqrt(3 / (inputs - 1))
        weights[-1] = 0
        return weights

    def number_type(self, run: Pass) -> np.dtype:
        return INT8 if self.matrix.is_int8 else run.precision

    def learns(self, run: Pass) -> bool:
        return run.learning and not self.matrix.frozen and not self.matrix.is_int8

    def records(self, x: NetworkIO, run: Pass) -> bool:
        """Whether a backward pass will come through this layer."""
        passes_on = run.learning and x.needs_delta
        if passes_on and self.matrix.is_int8:
            raise ValueError("deltas cannot pass through int8 weights; call to_float first")
        return self.learns(run) or passes_on


class Wrapper(Layer):
    """A layer that changes how one other layer runs."""

    layer: Layer

    @property
    def children(self) -> tuple[Layer, ...]:
        return (self.layer,)

    def with_children(self, children: tuple[Layer, ...]) -> Self:
        changed = copy.copy(self)
        (changed.layer,) = children
        return changed

    def is_bounded(self, input_is_bounded: bool) -> bool:
        return self.layer.is_bounded(input_is_bounded)


def require_depth(layer: Layer, depth: int, expected: int) -> None:
    if depth != expected:
        raise ValueError(f"{type(layer).__name__} takes a depth of {expected}, not {depth}")


def require_deltas(deltas: np.ndarray, out: np.ndarray) -> None:
    """Kernels check no bounds."""
    if deltas.shape != out.shape:
        raise ValueError(f"deltas must have the output's shape, {out.shape}, not {deltas.shape}")


def require_recorded(records: bool) -> None:
    if not records:
        raise ValueError("going backward needs Pass(learning=True), and weights or an input that need deltas")


def require_positive(**sizes: int) -> None:
    for name, size in sizes.items():
        if size < 1:
            raise ValueError(f"{name} must be at least 1, not {size}")
