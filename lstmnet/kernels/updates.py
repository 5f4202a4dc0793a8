"""The passes over the flat parameter buffer that make one update."""

import operator

from lstmnet.kernels.emit.functions import sqrt
from lstmnet.kernels.emit.kernel import kernel
from lstmnet.kernels.emit.memory import WIDE, Array, spans
from lstmnet.kernels.emit.values import F32, Value, Variable, constant, loop, maximum

_EPSILON = 1e-8


class _Total:
    """A sum over spans of either width."""

    def __init__(self) -> None:
        self._parts = {lanes: Variable(constant(0.0, F32, lanes)) for lanes in (WIDE, 1)}

    def add(self, value: Value) -> None:
        self._parts[value.lanes or 1].value += value

    @property
    def value(self) -> Value:
        wide, single = (part.value.reduce(operator.add) for part in self._parts.values())
        return wide + single


@kernel
def merge_gradients(gradients: Array, start: Value, stop: Value, square_sum: Array) -> None:
    """Over a range of columns, move every row of `gradients` into the first, and sum its squares."""
    merged, squares = gradients + start, _Total()
    for row in loop(gradients.shape[0], 1):
        other = gradients.row(row) + start
        for span in spans(stop - start):
            merged[span] += other[span]
            other[span] = 0.0
    for span in spans(stop - start):
        squares.add(merged[span] * merged[span])
    square_sum[0] = squares.value


@kernel
def find_direction(
    gradient: Array,
    first: Array,
    second: Array,
    scale: Value,
    momentum: Value,
    second_momentum: Value,
    correction: Value,
    agreement: Array,
    *,
    rule: str,
) -> None:
    """Scale `gradient`, fold it into the moments, and replace it with the direction to descend.

    `agreement` gains how much of the gradient keeps, and how much reverses, the direction so far.
    """
    kept, reversed_ = _Total(), _Total()
    for span in spans(gradient.shape[0]):
        slope, before = gradient[span] * scale, first[span]
        kept.add(maximum(slope * before, 0.0))
        reversed_.add(maximum(-slope * before, 0.0))
        first[span] = mean = slope + momentum * (before - slope)
        if rule == "adam":
            second[span] = square = slope * slope + second_momentum * (second[span] - slope * slope)
            gradient[span] = correction * mean / (sqrt(square) + _EPSILON)
        elif rule == "adagrad":
            second[span] = square = second[span] + slope * slope
            gradient[span] = mean / (sqrt(square) + _EPSILON)
        elif rule == "nesterov":
            gradient[span] = slope + momentum * (mean - slope)
        else:
            gradient[span] = mean / (1.0 - momentum)
    agreement[0] += kept.value
    agreement[1] += reversed_.value


@kernel
def descend(
    weights: Array, direction: Array, rate: Value, shrink: Value, average: Array, share: Value
) -> None:
    """Take the step, move the average `share` of the way to the new weights, and clear `direction`."""
    for span in spans(weights.shape[0]):
        weights[span] = moved = weights[span] * shrink - rate * direction[span]
        average[span] += share * (moved - average[span])
        direction[span] = 0.0
