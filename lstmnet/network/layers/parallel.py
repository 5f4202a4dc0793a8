"""Layers side by side."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lstmnet import ops
from lstmnet.network.io import NetworkIO, Shape
from lstmnet.network.layer import Backward, Gradients, Loss, Pass
from lstmnet.network.layers.container import Container

Result = TypeVar("Result")


@dataclass(eq=False, init=False, repr=False)
class Parallel(Container):
    """All layers take the same input; their outputs are joined in depth."""

    def output_shape(self, shape: Shape) -> Shape:
        if any(layer.loss is not Loss.NONE for layer in self.layers):
            raise ValueError("an output layer cannot be a parallel branch; put it after the branches")
        shapes = [layer.output_shape(shape) for layer in self.layers]
        # Open sizes hide unequal strides, so try a line of a definite, large size too.
        definite = Shape(shape.height or 1 << 30, shape.width or 1 << 30, shape.depth)
        # Asking twice at every level of nesting would take exponential time.
        tried = shapes if definite == shape else [layer.output_shape(definite) for layer in self.layers]
        if len({each[:2] for each in tried}) > 1:
            raise ValueError("parallel layers must give the same height and width")
        return shapes[0]._replace(depth=sum(shape.depth for shape in shapes))

    def is_bounded(self, input_is_bounded: bool) -> bool:
        return all(layer.is_bounded(input_is_bounded) for layer in self.layers)

    @ops.deferrable
    def forward(self, x: NetworkIO, run: Pass) -> tuple[NetworkIO, Backward]:
        outputs, backwards = zip(
            *self._each(lambda i: run.within(i).call(self.layers[i], x), run), strict=True
        )
        strides, depths = outputs[0].strides, [output.depth for output in outputs]
        if any(output.strides != strides for output in outputs):
            raise ValueError("parallel layers must give the same height and width for every line")
        joined = ops.concatenate([output.data for output in outputs], strides, run.workspace)

        def backward(deltas: np.ndarray, gradients: Gradients) -> np.ndarray | None:
            deltas = ops.as_deltas(deltas, joined.shape)

            def of_branch(index: int) -> np.ndarray | None:
                if not outputs[index].needs_delta:
                    return None
                share = ops.take_columns(deltas, strides, sum(depths[:index]), depths[index], run.workspace)
                return backwards[index](share, gradients)

            below = [each for each in self._each(of_branch, run) if each is not None]
            if not below or not x.needs_delta:
                return None
            return functools.reduce(
                lambda total, other: ops.add(total, other, x.strides, run.workspace), below
            )

        return NetworkIO(joined, strides, any(output.needs_delta for output in outputs)), backward

    def _each(self, work: Callable[[int], Result], run: Pass) -> list[Result]:
        branches = range(len(self.layers))
        return run.threads.map(work, branches) if run.threads else [work(index) for index in branches]
