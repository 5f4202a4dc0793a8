"""The passes over the flat parameter buffer that make one update."""

import operator
from typing import Any, NamedTuple

from lstmnet.kernels.emit.functions import clip, sqrt
from lstmnet.kernels.emit.kernel import kernel
from lstmnet.kernels.emit.memory import WIDE, Array, Pointer, spans
from lstmnet.kernels.emit.values import F32, Number, Value, Variable, constant, loop, maximum

_EPSILON = 1e-8


class Terms(NamedTuple):
    """What changes from step to step. Kernels take it as a row of float32, so that a call can be repeated."""

    scale: Any  # Of the gradient.
    correction: Any  # For Adam's first steps.
    means_share: Any
    rate: Any
    decay: Any
    average_share: Any

    @classmethod
    def read(cls, row: Array) -> "Terms":
        return cls(*map(row.__getitem__, range(len(cls._fields))))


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
    gradient: Array,  # (inputs + 1, outputs), like the two moments; the last row is the bias
    first: Array,
    second: Array,
    start: Value,
    count: Value,
    means: Array,  # (inputs,)
    terms: Array,
    momentum: Value,
    second_momentum: Value,
    agreement: Array,
    *,
    rule: str,
    bias_rule: str,
) -> None:
    """Fold `count` columns of the scaled gradient into the moments, and leave there the direction to descend.

    The gradient is that of weights whose inputs have had `means` taken off. Those are estimated here: a
    constant input would make its row a multiple of the bias's. `agreement` gains how much of the gradient
    keeps, and how much reverses, the direction so far.
    """
    inputs = means.shape[0]
    scale, correction, means_share, *_ = Terms.read(terms)
    bias, kept, reversed_ = gradient.row(inputs) + start, _Total(), _Total()

    def along_bias(row: Pointer) -> Value:
        total = _Total()
        for span in spans(count):
            total.add(row[span] * bias[span])
        return total.value

    def turn(row: Value, mean_input: Number, rule: str) -> None:
        own, firsts, seconds = (array.row(row) + start for array in (gradient, first, second))
        for span in spans(count):
            slope, before = (own[span] - bias[span] * mean_input) * scale, firsts[span]
            kept.add(maximum(slope * before, 0.0))
            reversed_.add(maximum(-slope * before, 0.0))
            firsts[span] = mean = slope + momentum * (before - slope)
            if rule == "adam":
                seconds[span] = square = slope * slope + second_momentum * (seconds[span] - slope * slope)
                own[span] = correction * mean / (sqrt(square) + _EPSILON)
            elif rule == "adagrad":
                seconds[span] = square = seconds[span] + slope * slope
                own[span] = mean / (sqrt(square) + _EPSILON)
            elif rule == "nesterov":
                own[span] = slope + momentum * (mean - slope)
            else:
                own[span] = mean / (1.0 - momentum)

    bias_square = along_bias(bias) + 1e-30
    for row in loop(inputs):
        estimate = clip(along_bias(gradient.row(row) + start) / bias_square, -1.0, 1.0)
        means[row] += means_share * (estimate - means[row])
        turn(row, means[row], rule)
    turn(inputs, 0.0, bias_rule)
    agreement[0] += kept.value
    agreement[1] += reversed_.value


@kernel
def descend(
    weights: Array,
    direction: Array,
    average: Array,
    start: Value,
    count: Value,
    means: Array,
    terms: Array,
) -> None:
    """Step in `count` columns, move the average some of the way there, and clear `direction`.

    The bias takes back whatever the step adds to the output for an input of `means`.
    """
    inputs = means.shape[0]
    *_, rate, decay, share = Terms.read(terms)
    bias = weights.row(inputs) + start

    def move(row: Value, is_bias: bool) -> None:
        own, way, trailing = (array.row(row) + start for array in (weights, direction, average))
        for span in spans(count):
            step = rate * way[span]
            if not is_bias:
                step += decay * own[span]
                bias[span] += step * means[row]
            own[span] = moved = own[span] - step
            trailing[span] += share * (moved - trailing[span])
            way[span] = 0.0

    for row in loop(inputs):
        move(row, is_bias=False)
    move(inputs, is_bias=True)
