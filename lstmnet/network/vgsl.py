"""Building layers from a VGSL spec."""

import json
import math
import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from lstmnet.errors import InputError
from lstmnet.network.activation import LOSS_ACTIVATIONS, Activation
from lstmnet.network.fields import from_fields
from lstmnet.network.io import Shape
from lstmnet.network.layer import MAX_WINDOW, Layer, Loss, WeightedLayer, as_window
from lstmnet.network.layers import (
    BUILT_IN,
    LSTM,
    LSTM2D,
    Convolve,
    DropConnect,
    Dropout,
    FeedbackLSTM,
    FullyConnected,
    Identity,
    Maxpool,
    Parallel,
    Reconfig,
    Reversed,
    Series,
    Upsample,
)
from lstmnet.network.layers.dropout import DropoutKind

MAX_LENGTH = 10_000
MAX_NESTING = 32
MAX_TERMS = 500
MAX_SIZE = 100_000  # The input's width. A matrix may have five times as many columns.
MAX_WEIGHTS = 100_000_000

ACTIVATION_LETTERS = {
    "t": Activation.TANH,
    "s": Activation.LOGISTIC,
    "r": Activation.RELU,
    "p": Activation.UNIT_CLIP,
    "n": Activation.SYMMETRIC_CLIP,
    "l": Activation.LINEAR,
    "m": Activation.SOFTMAX,
}
LOSS_LETTERS = {"c": Loss.CTC, "s": Loss.SOFTMAX, "l": Loss.LOGISTIC}
DROPOUT_LETTERS = {"o": DropoutKind.INVERTED, "p": DropoutKind.PLAIN, "a": DropoutKind.ALPHA}
AXIS_LETTERS: dict[str, Any] = {"x": "x", "y": "y", "t": "xy"}

_N = r"(\d{1,10})"
_INPUT = re.compile(rf"\s*(\[?)\s*{_N},{_N},{_N},{_N}", re.ASCII)
_CHANCE = rf"(1/\d{{1,10}}|\d*\.?\d+(?:e-\d+)?)?(?:,{_N})?"


def parse(
    spec: str, classes: int | None = None, shape: Shape | None = None, layers: Iterable[type[Layer]] = ()
) -> tuple[Shape, Series]:
    """The input shape and the layers. `classes` overrides the output's size.

    With `shape`, the spec has no input term: it describes layers to put on top of others.
    """
    if len(spec) > MAX_LENGTH:
        raise InputError(f"has {len(spec):,} characters", f"keep it within {MAX_LENGTH:,}", "spec")
    parser = _Parser(spec, classes, {kind.__name__: kind for kind in layers} | BUILT_IN)
    if shape is None:
        shape, opened = parser.input_term()
    else:
        opened = False
    return shape, Series(*parser.sequence(shape, "]" if opened else "", whole=True))


def series(layers: list[Layer]) -> Layer:
    return layers[0] if len(layers) == 1 else Series(*layers)


class _Parser:
    def __init__(self, spec: str, classes: int | None, layer_classes: dict[str, type[Layer]]) -> None:
        self.spec, self.classes, self.layer_classes = spec, classes, layer_classes
        self.position = self.term_start = self.nesting = self.terms = self.weights = 0
        self.rules: list[tuple[str, Callable[..., list[Layer]]]] = [
            (r"\[", lambda shape: self.sequence(shape, "]")),
            (r"\(", lambda shape: [Parallel(*map(series, self.terms_until(")", lambda _: shape)))]),
            (r"R([xyt])", self.reversed),
            (rf"R{_N}", self.replicated),
            (rf"C([tsrpnlm]){_N},{_N},{_N}", self.convolve),
            (rf"(Mp|S){_N},{_N}", self.windowed),
            (rf"Up{_N},{_N}", lambda _, y, x: [Upsample((y, x))]),
            ("I", lambda _: [Identity()]),
            (rf"L([frb])([xy])(s?){_N}", self.lstm),
            (rf"L2(yx|xy|f){_N}", self.lstm_2d),
            (rf"L([SE]){_N}(?:,{_N})?", self.feedback),
            (rf"F([tsrpnlm]){_N}", self.dense),
            (r"O([012])([csl])(?:#+|(\d{1,10}))?", self.output),
            (rf"D([opaw]){_CHANCE}", self.dropout),
            (r"@([^\s{]+)(?=\{)", self.by_fields),
        ]

    def fail(self, cause: str, fix: str = "") -> NoReturn:
        term = (self.spec[self.term_start :].split() or ["the end"])[0][:40]
        raise InputError(f"at {term!r} (character {self.term_start + 1}): {cause}", fix, "spec")

    def input_term(self) -> tuple[Shape, bool]:
        match = _INPUT.match(self.spec)
        if not match:
            self.fail("no input term", "begin with batch,height,width,depth, as in [1,36,0,1 ...]")
        height, width, depth = map(int, match.groups()[2:])
        if not 1 <= depth <= MAX_WINDOW or height > MAX_WINDOW or width > MAX_SIZE:
            self.fail(
                f"the input's depth must be 1 to {MAX_WINDOW}, its height at most that, "
                f"its width at most {MAX_SIZE}"
            )
        self.position = match.end()
        return Shape(height or None, width or None, depth), bool(match[1])

    def sequence(self, shape: Shape, closer: str, whole: bool = False) -> list[Layer]:
        def next_shape(last: list[Layer]) -> Shape:
            nonlocal shape
            shape = Series(*last).output_shape(shape) if last else shape
            return shape

        layers = [layer for term in self.terms_until(closer, next_shape) for layer in term]
        if whole and self.peek():
            self.fail("text after the closing bracket", "remove it")
        return layers

    def peek(self) -> str:
        self.term_start = self.position = len(self.spec) - len(self.spec[self.position :].lstrip())
        return self.spec[self.position : self.position + 1]

    def terms_until(self, closer: str, shape_after: Callable[[list[Layer]], Shape]) -> list[list[Layer]]:
        terms: list[list[Layer]] = []
        while (next_character := self.peek()) != closer:
            if not next_character:
                self.fail("a bracket is still open", f"close it with {closer}")
            if terms and terms[-1][-1].loss is not Loss.NONE:
                self.fail("the output term must come last")
            terms.append(self.term(shape_after(terms[-1] if terms else [])))
        if not terms:
            self.fail("no layers", "add at least one")
        self.position += len(closer)
        return terms

    def term(self, shape: Shape) -> list[Layer]:
        self.peek()
        start = self.position
        self.terms, self.nesting = self.terms + 1, self.nesting + 1
        if self.terms > MAX_TERMS or self.nesting > MAX_NESTING:
            self.fail("too large", f"use at most {MAX_TERMS} terms, nested at most {MAX_NESTING} deep")
        for pattern, build in self.rules:
            if match := re.compile(pattern, re.ASCII).match(self.spec, start):
                self.position = match.end()
                try:
                    layers = build(
                        shape,
                        *(int(group) if group and group.isdigit() else group for group in match.groups()),
                    )
                    Series(*layers).output_shape(shape)
                except InputError:
                    raise
                except ValueError as error:
                    self.term_start = start
                    self.fail(str(error))
                self.nesting -= 1
                return layers
        return self.fail("not a VGSL term", "see docs/vgsl.md for the terms")

    def weighted(self, inputs: int, outputs: int, build: Callable[[], WeightedLayer]) -> Layer:
        """Check a layer's size before anything is allocated for it."""
        self.count_weights(inputs, outputs)
        return build()

    def count_weights(self, inputs: int, outputs: int) -> None:
        self.weights += (inputs + 1) * outputs
        if self.weights > MAX_WEIGHTS or outputs > 5 * MAX_SIZE:
            raise ValueError(f"too large; keep the network within {MAX_WEIGHTS:,} weights")

    def by_fields(self, shape: Shape, name: str) -> list[Layer]:
        try:
            fields, self.position = json.JSONDecoder().raw_decode(self.spec, self.position)
            if _depth(fields) > MAX_NESTING:
                raise ValueError(f"too large; nest its fields at most {MAX_NESTING} deep")
            layer = from_fields(str(name), fields, self.layer_classes)
        except (AttributeError, TypeError, NameError, MemoryError, RecursionError, OverflowError) as error:
            raise ValueError(f"its fields do not fit its class ({error})") from error
        for inner in layer.walk():
            if isinstance(inner, WeightedLayer):
                self.count_weights(len(inner.matrix.values) - 1, inner.matrix.values.shape[1])
        return [layer]

    def reversed(self, shape: Shape, axis: str) -> list[Layer]:
        inner = Shape(shape.width, shape.height, shape.depth) if axis == "t" else shape
        return [Reversed(series(self.term(inner)), AXIS_LETTERS[axis])]

    def replicated(self, shape: Shape, count: int) -> list[Layer]:
        start, copies = self.position, []
        for _ in range(count):
            self.position = start
            copies.append(series(self.term(shape)))
        return [Parallel(*copies)]

    def convolve(self, shape: Shape, letter: str, y: int, x: int, outputs: int) -> list[Layer]:
        y, x = (size | 1 for size in as_window((y, x)))
        activation = ACTIVATION_LETTERS[letter]
        if y == x == 1:
            return [self.per_position(shape.depth, outputs, activation)]
        return [
            self.weighted(
                y * x * shape.depth, outputs, lambda: Convolve(shape.depth, outputs, (y, x), activation)
            )
        ]

    def windowed(self, shape: Shape, name: str, y: int, x: int) -> list[Layer]:
        return [(Maxpool if name == "Mp" else Reconfig)(as_window((y, x)))]

    def lstm(self, shape: Shape, direction: str, axis: Any, summarize: str, size: int) -> list[Layer]:
        def one(reverse: bool) -> Layer:
            return self.weighted(
                shape.depth + size, 4 * size, lambda: LSTM(shape.depth, size, axis, reverse, bool(summarize))
            )

        return [Parallel(one(False), one(True)) if direction == "b" else one(direction == "r")]

    def lstm_2d(self, shape: Shape, order: str, size: int) -> list[Layer]:
        def one() -> Layer:
            return self.weighted(shape.depth + 2 * size, 5 * size, lambda: LSTM2D(shape.depth, size))

        if order == "f":
            return [one()]
        four = Parallel(
            one(), Reversed(one(), "x"), Reversed(Reversed(one(), "y"), "x"), Reversed(one(), "y")
        )
        return [Reversed(four, "xy") if order == "xy" else four]

    def feedback(self, shape: Shape, kind: str, size: int, given: int | None) -> list[Layer]:
        outputs = self.class_count(given)
        rows, columns = shape.depth + outputs + size, 4 * size + outputs
        return [self.weighted(rows, columns, lambda: FeedbackLSTM(shape.depth, size, outputs, kind == "E"))]

    def per_position(
        self, inputs: int, outputs: int, activation: Activation, loss: Loss = Loss.NONE
    ) -> Layer:
        return self.weighted(inputs, outputs, lambda: FullyConnected(inputs, outputs, activation, loss))

    def over_window(self, shape: Shape, y: int | None, x: int | None, *arguments: Any) -> list[Layer]:
        if y is None or x is None:
            raise ValueError(
                f"needs a fixed size, but gets {shape}; fix it in the input term, or summarize with an LSTM"
            )
        folding = [Reconfig(as_window((y, x)))] if y * x > 1 else []
        return [*folding, self.per_position(y * x * shape.depth, *arguments)]

    def dense(self, shape: Shape, letter: str, outputs: int) -> list[Layer]:
        return self.over_window(shape, shape.height, shape.width, outputs, ACTIVATION_LETTERS[letter])

    def output(self, shape: Shape, dimensions: int, letter: str, given: int | None) -> list[Layer]:
        loss = LOSS_LETTERS[letter]
        window = shape.height if dimensions < 2 else 1, shape.width if dimensions < 1 else 1
        return self.over_window(shape, *window, self.class_count(given), LOSS_ACTIVATIONS[loss], loss)

    def class_count(self, given: int | None) -> int:
        if not (count := self.classes or given):
            raise ValueError("the number of classes is unknown; give it, as in O1c100")
        return count

    def dropout(self, shape: Shape, letter: str, chance: str | int | None, seed: int | None) -> list[Layer]:
        above, _, below = str(0.5 if chance is None else chance).partition("/")
        probability = float(above) / int(below or 1) if int(below or 1) else math.inf
        if letter == "w":
            return [DropConnect(series(self.term(shape)), probability, seed or 0)]
        return [Dropout(probability, DROPOUT_LETTERS[letter], seed or 0)]


def _depth(fields: object) -> int:
    inner = fields.values() if isinstance(fields, dict) else fields if isinstance(fields, list) else ()
    return 1 + max(map(_depth, inner), default=0)
