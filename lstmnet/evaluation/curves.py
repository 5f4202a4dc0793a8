"""A model's training history as curves on a unit square, with a logarithmic y axis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Ticks = list[tuple[float, str]]  # Position from 0 to 1, and label.

_RANGE = (1e-12, 1e12)  # A history comes from a file, and may hold anything.


@dataclass(frozen=True)
class Curve:
    title: str
    points: list[tuple[float, float]]
    x_ticks: Ticks
    y_ticks: Ticks


def training_curves(history: Sequence[dict[str, Any]]) -> list[Curve]:
    """Those of the CER and the loss that the history has at least two values for."""
    curves = (
        _curve("Validation CER", history, "cer", lambda value: f"{100 * value:g}%"),
        _curve("Training loss", history, "loss", "{:g}".format),
    )
    return [curve for curve in curves if curve]


def _curve(
    title: str, history: Sequence[dict[str, Any]], name: str, label: Callable[[float], str]
) -> Curve | None:
    pairs: list[Any] = [(record.get("step"), record.get(name)) for record in history]
    pairs = [pair for pair in pairs if all(isinstance(n, int | float) and 0 <= n < _RANGE[1] for n in pair)]
    if len(pairs) < 2:
        return None
    last_step = max(1, *(step for step, _ in pairs))
    positive = [value for _, value in pairs if value > _RANGE[0]] or [1]
    # Zero has no logarithm: it is drawn on the floor, below every other value.
    low = math.ceil(math.log10(min(positive))) - 1
    high = math.ceil(math.log10(max(positive)))

    def height(value: float) -> float:
        return (math.log10(max(value, 10**low)) - low) / (high - low)

    factors = (1, 2, 5) if high - low <= 2 else (1,)
    marks = [factor * 10.0**power for power in range(low, high) for factor in factors] + [10.0**high]
    return Curve(
        title,
        [(step / last_step, height(value)) for step, value in pairs],
        [(share, f"{round(share * last_step):,}") for share in (0, 0.25, 0.5, 0.75, 1)],
        [(height(mark), label(mark)) for mark in marks],
    )
