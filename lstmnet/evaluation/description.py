"""A model described in text: its layers, weights and alphabet."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from lstmnet.evaluation.scores import visible
from lstmnet.lines.alphabet import Alphabet
from lstmnet.models import Model, RecognitionModel
from lstmnet.network import Network, WeightedLayer
from lstmnet.network.vgsl_writer import to_vgsl

_BARS = " ▁▂▃▄▅▆▇█"
_BINS = 21
_TERM_WIDTH = 60  # A U-Net is one long term.


def describe(model: Model) -> str:
    network = model.network
    sections = [
        _table(list(_overview(model)), "<<"),
        _table([("Layer", "Output", "Weights", "Matrices"), *_layers(network)], "<<><"),
        _table(
            [("Matrix", "Shape", "Type", "Mean", "Std", "Max", "-Max to Max"), *_weights(network)], "<<<>>><"
        ),
    ]
    if isinstance(model, RecognitionModel):
        sections.append(_alphabet(model.alphabet))
    return "\n\n".join(sections)


def _alphabet(alphabet: Alphabet) -> str:
    units = [visible(unit) for unit in alphabet.units if unit]
    direction = "right to left" if alphabet.right_to_left else "left to right"
    head = f"Alphabet: {len(units):,} characters in {alphabet.classes:,} classes, {direction}\n"
    return head + textwrap.fill(" ".join(units), 100, break_on_hyphens=False)


def layer_terms(network: Network) -> Iterator[str]:
    """The VGSL term of each top-level layer."""
    shape = network.input_shape
    for layer in network.root.layers:
        yield to_vgsl(layer, shape)
        shape = layer.output_shape(shape)


def _overview(model: Model) -> Iterator[tuple[str, str]]:
    matrices = model.network.matrices.values()
    kinds = " and ".join(sorted({matrix.values.dtype.name for matrix in matrices}))
    megabytes = sum(matrix.values.nbytes for matrix in matrices) / 1e6
    yield "Spec", model.network.spec
    yield "Weights", f"{sum(matrix.values.size for matrix in matrices):,} in {kinds}, {megabytes:.2f} MB"
    yield "Loss", model.network.loss.value
    if isinstance(model, RecognitionModel):
        yield from _reading(model)
        key, name = "cer", "CER"
    else:
        yield "Kind", "line finder"
        key, name = "line_error", "line error"
    if rates := [record[key] for record in model.history if isinstance(record.get(key), float)]:
        yield "Training", f"{model.history[-1].get('step')} steps, lowest validation {name} {min(rates):.2%}"


def _reading(model: RecognitionModel) -> Iterator[tuple[str, str]]:
    language = model.language
    yield "Input", ", ".join(f"{name} {value}" for name, value in vars(model.preprocessing).items() if value)
    knowledge = [
        f"dictionary of {name}" for name, graph in vars(language.dictionaries).items() if graph is not None
    ]
    if language.ngram is not None:
        knowledge.insert(0, f"character n-grams at weight {language.ngram_weight:g}")
    yield "Language", ", ".join(knowledge) or "none"


def _layers(network: Network) -> Iterator[tuple[str, ...]]:
    """Shapes are height x width x depth."""
    shape, names = network.input_shape, {id(layer): name for name, layer in network.layers.items()}
    yield "input", str(shape), "", ""
    for layer, term in zip(network.root.layers, layer_terms(network), strict=True):
        shape = layer.output_shape(shape)
        weighted = [inner for inner in layer.walk() if isinstance(inner, WeightedLayer)]
        count = sum(inner.matrix.values.size for inner in weighted)
        yield (
            textwrap.shorten(term, _TERM_WIDTH, placeholder=" ...") if len(term) > _TERM_WIDTH else term,
            str(shape),
            f"{count:,}" if count else "",
            " ".join(names[id(inner)] for inner in weighted),
        )


def _weights(network: Network) -> Iterator[tuple[str, ...]]:
    for name, matrix in network.matrices.items():
        real = matrix.to_float().values.astype(np.float64)
        peak = float(np.abs(real).max())
        # Bars are logarithmic, or the few large weights, which set the int8 scales, would not show.
        counts = np.log1p(np.histogram(real, _BINS, (-peak, peak))[0])
        bars = "".join(
            _BARS[level] for level in np.ceil(counts / counts.max() * (len(_BARS) - 1)).astype(int)
        )
        statistics = (f"{value:.3f}" for value in (real.mean(), real.std(), peak))
        yield name, "{} x {}".format(*real.shape), matrix.values.dtype.name, *statistics, bars


def _table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{alignment}{width}" for alignment, width in zip(alignments, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in rows)
