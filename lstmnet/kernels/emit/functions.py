"""Vector approximations of the elementary functions, the activations, and a hash for randomness."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lstmnet.kernels.emit.values import F32, I32, Number, Value, call_lanewise, maximum, minimum, where

# tanh(x) = x P(x²) / Q(x²) within 2e-6: a minimax fit up to the limit, where it is clamped.
_TANH_LIMIT = 7.0
_TANH_P = (1.0, 0.123216899, 0.00229266083, 3.99367385e-06)
_TANH_Q = (1.0, 0.45654352, 0.0211498153, 0.000143935165)


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Lowest power first."""
    result = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        result = result * x + coefficient
    return result


def clip(x: Value, low: Number, high: Number) -> Value:
    """NaN stays NaN, so that divergence shows."""
    return minimum(high, maximum(low, x))


def tanh(x: Value, scale: float = 1.0) -> Value:
    """scale * tanh(scale * x); the scale folds into the coefficients."""
    x = clip(x, -_TANH_LIMIT / scale, _TANH_LIMIT / scale)
    square = x * x
    above = polynomial(square, [c * scale ** (2 * power + 2) for power, c in enumerate(_TANH_P)])
    below = polynomial(square, [c * scale ** (2 * power) for power, c in enumerate(_TANH_Q)])
    return x * above / below


def logistic(x: Value) -> Value:
    return tanh(x, 0.5) + 0.5


def exp(x: Value) -> Value:
    """For x up to 88. It stops falling at -87, so it is never zero."""
    x = maximum(-87.0, x)
    shifted = x * (1 / math.log(2)) + 12582912.0  # Rounds to an integer, left in the low bits.
    rest = x - (shifted - 12582912.0) * math.log(2)
    power_of_two = ((shifted.bits_as(I32) + 127) << 23).bits_as(F32)
    return polynomial(rest, [1 / math.factorial(power) for power in range(7)]) * power_of_two


def log(x: Value) -> Value:
    """For x > 0; zero gives -88."""
    exponent = (x.bits_as(I32) - 0x3F3504F3).signed_shift(23)  # Leaves a mantissa within a factor √2 of 1.
    mantissa = (x.bits_as(I32) - (exponent << 23)).bits_as(F32)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return ratio * polynomial(ratio * ratio, [2, 2 / 3, 2 / 5, 2 / 7]) + exponent.to(F32) * math.log(2)


def sqrt(x: Value) -> Value:
    return call_lanewise("sqrt", x)


def absolute(x: Value) -> Value:
    return call_lanewise("fabs", x)


def random_bits(key: Value, position: Value) -> Value:
    """32 well-mixed bits for each position under a key, so that a draw needs no state."""
    bits = position.to(I32) * 0x9E3779B1 + key.to(I32)
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13) ^ key.to(I32)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


def random_uniform(key: Value, position: Value) -> Value:
    """In [0, 1)."""
    return (random_bits(key, position) >> 8).to(F32) * 2.0**-24


class Nonlinearity(NamedTuple):
    apply: Callable[[Value], Value]
    slope: Callable[[Value], Number]  # The derivative, from the output.


ACTIVATIONS = {
    "tanh": Nonlinearity(tanh, lambda y: 1.0 - y * y),
    "logistic": Nonlinearity(logistic, lambda y: y * (1.0 - y)),
    "relu": Nonlinearity(lambda x: maximum(0.0, x), lambda y: where(y > 0.0, 1.0, 0.0)),
    "unit_clip": Nonlinearity(lambda x: clip(x, 0.0, 1.0), lambda y: where((y > 0.0) & (y < 1.0), 1.0, 0.0)),
    "symmetric_clip": Nonlinearity(
        lambda x: clip(x, -1.0, 1.0), lambda y: where(absolute(y) < 1.0, 1.0, 0.0)
    ),
    "linear": Nonlinearity(lambda x: x, lambda y: 1.0),
}
