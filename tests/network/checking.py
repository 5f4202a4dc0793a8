"""Running a network, and comparing it with the reference. It needs no pytest, so bare Pythons can use it."""

from typing import NamedTuple

import numpy as np
from numpy.testing import assert_allclose

from lstmnet.network import Network, NetworkIO, Pass
from tests.network import reference

# Each new depth costs a compilation, so tests share this one. It is 16 + 4 + 1: every vector width, and
# no whole tile or word.
DEPTH = 21
SIZES = [(7, 5), (1, 1), (4, 6), (9, 2)]  # Width and height of each line.


def build(terms, depth=DEPTH):
    """A network on lines of any size. Unlike fresh ones, its biases are not zero."""
    network = Network.from_spec(f"[1,0,0,{depth} {terms}]").initialize(0)
    for matrix in network.matrices.values():
        matrix.values[-1] = np.random.default_rng(0).uniform(-0.5, 0.5, matrix.values.shape[1])
    return network


def random_lines(sizes=SIZES, depth=DEPTH):
    random = np.random.default_rng(1)
    return [random.uniform(-1, 1, (*size, depth)) for size in sizes]


def line_keys(*keys):
    return np.array(keys, np.uint32)


def real_weights(network):
    return {matrix: matrix.to_float().values.astype(float) for matrix in network.matrices.values()}


class Outcome(NamedTuple):
    outputs: list
    deltas: list
    input_deltas: list | None
    gradients: dict


def learn(network, lines, deltas=None, needs_delta=True, **options):
    """One pass forward and back, with random deltas unless each line's are given."""
    x = NetworkIO.from_lines(lines, needs_delta)
    out, backward = network.forward(x, Pass(learning=True, **options))
    outputs = [line.copy() for line in out.lines()]
    deltas = deltas or [np.random.default_rng(2).normal(size=line.shape) for line in outputs]
    gradients = network.views(network.zeros())
    below = backward(NetworkIO.from_lines(deltas).data, gradients)
    return Outcome(outputs, deltas, None if below is None else x.strides.split(below), gradients)


def check_gradient(gradient, loss, array, tolerance=1e-4, step=1e-7):
    """Compare with central differences along random directions, each of which tries every element."""
    assert gradient.shape == array.shape
    original = array.copy()
    for direction in np.random.default_rng(3).normal(size=(3, *array.shape)):
        array[...] = original + step * direction
        above = loss()
        array[...] = original - step * direction
        slope = (above - loss()) / (2 * step)
        array[...] = original
        limit = tolerance * np.linalg.norm(gradient) + 1e-6
        assert_allclose(np.vdot(gradient, direction), slope, rtol=0, atol=limit, equal_nan=False)


def check_lines(lines, expected, tolerance):
    for line, wanted in zip(lines, expected, strict=True):
        assert line.shape == wanted.shape
        assert_allclose(line, wanted, rtol=0, atol=tolerance, equal_nan=False)


def check_forward(network, lines, tolerance=2e-5, **options):
    out, _ = network.forward(NetworkIO.from_lines(lines), Pass(**options))
    weights = real_weights(network)
    check_lines(out.lines(), [reference.forward(network.root, line, weights) for line in lines], tolerance)


def check_learning(network, lines, tolerance=1e-4, **options):
    """Check the output of a training pass, its input deltas and its gradients."""
    outcome, weights = learn(network, lines, **options), real_weights(network)
    expected = [reference.forward(network.root, line, weights) for line in lines]
    check_lines(outcome.outputs, expected, tolerance)

    def loss(indices):
        scores = {index: reference.forward(network.root, lines[index], weights, True) for index in indices}
        return sum(np.vdot(scores[index], outcome.deltas[index]) for index in indices)

    for index, line in enumerate(lines):
        check_gradient(outcome.input_deltas[index], lambda index=index: loss([index]), line, tolerance)
    for matrix, values in weights.items():
        check_gradient(outcome.gradients[matrix], lambda: loss(range(len(lines))), values, tolerance)
