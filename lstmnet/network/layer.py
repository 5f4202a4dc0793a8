"""What all layers share: their interface, and the settings of one pass through them."""

import copy
import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from lstmnet import ops
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.matrix import Matrix
from lstmnet.ops import FLOAT32, INT8, Workspace
from lstmnet.threads import Threads

Gradients = Mapping[Matrix, np.ndarray]
# Takes the float32 deltas of a layer's output, (rows, depth), and adds to the gradients of its weights.
# Returns the deltas of its input, or None if the input did not need them. It can be called once.
Backward = Callable[[np.ndarray, Gradients], np.ndarray | None]

MAX_WINDOW = 1_024  # Either side of a window.


class Loss(enum.Enum):
    """What an output layer is meant to be trained with."""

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
    quantize: bool = False  # Round the operands of large products to int8, each row or column by its peak.
    padding_noise: bool = True  # False pads convolutions with zeros even with `keys`.

    def call(self, layer: "Layer", x: NetworkIO, **options: Any) -> tuple[NetworkIO, Backward]:
        """Run a child layer. Unless it is deferrable, it gets its input filled, and its ops run at once."""
        # The mark is not inherited: a subclass may compute in NumPy in any method that `forward` calls.
        if ops.is_deferrable(vars(type(layer)).get("forward")):
            return layer.forward(x, self, **options)
        with ops.immediately():
            out, layer_backward = layer.forward(x, self, **options)

        def backward(deltas: np.ndarray, gradients: Gradients) -> np.ndarray | None:
            with ops.immediately():
                return layer_backward(deltas, gradients)

        return out, backward

    def deferring(self) -> AbstractContextManager[None]:
        """Within this context a pass is faster, but its arrays are filled only when the context ends."""
        return ops.immediately() if self.threads else ops.deferred()

    def within(self, index: int) -> "Pass":
        """The pass as the index-th part of the current layer sees it."""
        if self.keys is None:
            return self
        inner = Pass(**vars(self))
        inner.place = (self.place * 0x01000193 + (index + 1) * 0x9E3779B1) & 0xFFFFFFFF
        return inner

    def line_keys(self, seed: int = 0) -> tuple[np.ndarray, int] | None:
        """The keys, if any, with a salt that differs from layer to layer."""
        return None if self.keys is None else (self.keys, self.place + seed * 0x85EBCA6B)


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
        """The layers among this one's attributes, alone or in tuples and lists."""
        return tuple(child for value in vars(self).values() for child in _layers_in(value))

    def with_children(self, children: tuple["Layer", ...]) -> Self:
        """A copy of this layer with other children."""
        changed, remaining = copy.copy(self), iter(children)
        for name, value in vars(self).items():
            if isinstance(value, Layer):
                setattr(changed, name, next(remaining))
            elif _layers_in(value):
                setattr(changed, name, type(value)(next(remaining) for _ in value))
        return changed

    def is_bounded(self, input_is_bounded: bool) -> bool:
        """Whether the output is sure to stay within [-1, 1] at inference, and so fits int8."""
        return False

    def walk(self) -> Iterator["Layer"]:
        """This layer and all within it, in the order of the spec."""
        yield self
        for child in self.children:
            yield from child.walk()

    def map_matrices(self, change: Callable[[Matrix], Matrix]) -> Self:
        """A copy of this layer with other weights."""
        return self.with_children(tuple(child.map_matrices(change) for child in self.children))


class WeightedLayer(Layer):
    """A layer with one matrix of weights. For more, give it child layers."""

    matrix: Matrix
    # Whether it computes inputs @ values[:-1] + values[-1]. Muon and input centring assume that.
    affine: ClassVar[bool] = False
    gates: ClassVar[int] = 1  # Equal groups of columns, which Muon orthogonalizes separately.

    @property
    def prefix(self) -> str:
        """Its weights are named by this and a count, as in lstm1."""
        return type(self).__name__.lower()

    def map_matrices(self, change: Callable[[Matrix], Matrix]) -> Self:
        changed = copy.copy(self)
        changed.matrix = change(self.matrix)
        return super(WeightedLayer, changed).map_matrices(change)

    def initial_weights(self, random: np.random.Generator) -> np.ndarray:
        """Weights that keep the size of the signal from layer to layer."""
        inputs, outputs = self.matrix.values.shape
        weights = random.uniform(-1, 1, (inputs, outputs)) * np.sqrt(3 / max(1, inputs - 1))
        weights[-1] = 0
        return weights

    def dtype(self, run: Pass) -> np.dtype:
        """That of its products' operands."""
        return INT8 if self.matrix.is_int8 else run.precision

    def learns(self, run: Pass) -> bool:
        return run.learning and not self.matrix.frozen and not self.matrix.is_int8

    def gradient_in(self, gradients: Gradients, run: Pass) -> np.ndarray | None:
        return gradients[self.matrix] if self.learns(run) else None

    def records(self, x: NetworkIO, run: Pass) -> bool:
        """Whether a backward pass will come through this layer."""
        passes_on = run.learning and x.needs_delta
        if passes_on and self.matrix.is_int8:
            raise ValueError("deltas cannot pass through int8 weights; call to_float first")
        return self.learns(run) or passes_on


def _layers_in(value: object) -> tuple[Layer, ...]:
    members = tuple(value) if isinstance(value, tuple | list) else (value,)
    return members if all(isinstance(member, Layer) for member in members) else ()


def require_depth(layer: Layer, depth: int, expected: int) -> None:
    if depth != expected:
        raise ValueError(f"{type(layer).__name__} takes a depth of {expected}, not {depth}")


def require_recorded(records: bool) -> None:
    if not records:
        raise ValueError("going backward needs Pass(learning=True), and weights or an input that need deltas")


def require_positive(**sizes: int) -> None:
    for name, size in sizes.items():
        if not isinstance(size, int | np.integer) or size < 1:
            raise ValueError(f"{name} must be at least 1 and whole, not {size!r}")


def as_window(window: tuple[int, int]) -> tuple[int, int]:
    if len(window) != 2 or not all(isinstance(n, int | np.integer) and 1 <= n <= MAX_WINDOW for n in window):
        raise ValueError(f"each side of a window must be 1 to {MAX_WINDOW}")
    return int(window[0]), int(window[1])
