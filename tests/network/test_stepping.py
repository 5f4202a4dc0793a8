"""LSTM2D and FeedbackLSTM against their equations, one position at a time in float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lstmnet.network import LSTM2D, FeedbackLSTM, Network, NetworkIO, Pass, Shape

SIZES = [(5, 3), (1, 1), (2, 4)]  # Width and height of each line.


def logistic(values):
    return 1 / (1 + np.exp(-values))


def reference_2d(layer, line, weights):
    outputs, states = np.zeros((2, line.shape[0] + 1, line.shape[1] + 1, layer.size))
    for x, y in np.ndindex(line.shape[:2]):
        scores = np.r_[line[x, y], outputs[x - 1, y], outputs[x, y - 1], 1] @ weights
        candidate, admit, left, emit, above = np.split(scores, 5)
        from_left, from_above = logistic(left) * states[x - 1, y], logistic(above) * states[x, y - 1]
        kept = np.where((above > left) & (y > 0), from_above, from_left)
        states[x, y] = kept + logistic(admit) * np.tanh(candidate)
        outputs[x, y] = logistic(emit) * np.tanh(states[x, y])
    return outputs[:-1, :-1], outputs[:-1, :-1]


def reference_feedback(layer, line, weights, softmax_weights):
    logits, probabilities = np.zeros((2, *line.shape[:2], layer.outputs))
    for y in range(line.shape[1]):
        hidden, state, said = np.zeros(layer.size), np.zeros(layer.size), np.zeros(layer.feedback)
        for x in range(line.shape[0]):
            candidate, admit, forget, emit = np.split(np.r_[line[x, y], said, hidden, 1] @ weights, 4)
            state = logistic(forget) * state + logistic(admit) * np.tanh(candidate)
            hidden = logistic(emit) * np.tanh(state)
            logits[x, y] = np.r_[hidden, 1] @ softmax_weights
            said = probabilities[x, y] = np.exp(logits[x, y]) / np.exp(logits[x, y]).sum()
            if layer.binary:
                said = [int(bit) for bit in f"{said.argmax():0{layer.feedback}b}"[::-1]]
    return probabilities, logits


# A reference returns the output, and the values whose deltas the layer takes.
@pytest.fixture(params=["2-D", "softmax", "binary"])
def case(request):
    if request.param == "2-D":
        layer, reference = LSTM2D(3, 2), reference_2d
    else:
        layer, reference = FeedbackLSTM(3, 2, 5, request.param == "binary"), reference_feedback
    network = Network(Shape(None, None, 3), layer).initialize(0, weight_range=1.5)
    lines = [np.random.default_rng(size).uniform(-1, 1, (*size, 3)) for size in SIZES]
    weights = [matrix.values.astype(float) for matrix in network.matrices.values()]
    return network, lines, weights, lambda: [reference(layer, line, *weights) for line in lines]


@pytest.mark.parametrize(("convert", "tolerance"), [(Network.to_float, 1e-5), (Network.to_int8, 0.02)])
def test_forward_follows_the_equations(case, convert, tolerance):
    network, lines, _, reference = case
    out, _ = convert(network).forward(NetworkIO.from_lines(lines))
    for ours, (expected, _) in zip(out.lines(), reference(), strict=True):
        assert_allclose(ours, expected, atol=tolerance)


def test_backward_matches_finite_differences(case):
    network, lines, weights, reference = case
    out, backward = network.forward(NetworkIO.from_lines(lines, needs_delta=True), Pass(learning=True))
    deltas = np.random.default_rng(1).normal(size=out.data.shape).astype(np.float32)
    gradients = network.views(network.zeros())
    input_deltas = backward(deltas.copy(), gradients)

    def loss():
        return np.concatenate([values.ravel() for _, values in reference()]) @ deltas.ravel()

    for ours, array in zip(
        [*out.strides.split(input_deltas), *gradients.values()], lines + weights, strict=True
    ):
        assert_allclose(ours, numeric_gradient(loss, array), atol=2e-5)


def test_frozen_weights_get_no_gradient(case):
    network, lines, _, _ = case
    network.matrices["lstm1"].frozen = True
    out, backward = network.forward(NetworkIO.from_lines(lines, needs_delta=True), Pass(learning=True))
    gradients = network.views(network.zeros())
    assert backward(np.ones_like(out.data), gradients).any()
    assert not gradients[network.matrices["lstm1"]].any()


def numeric_gradient(loss, array, step=1e-6):
    gradient = np.empty_like(array)
    for index, value in np.ndenumerate(array):
        array[index] = value + step
        above = loss()
        array[index] = value - step
        gradient[index] = (above - loss()) / (2 * step)
        array[index] = value
    return gradient
