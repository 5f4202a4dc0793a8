"""LSTM2D and FeedbackLSTM against their equations."""

import pytest

from lstmnet.network import Network
from tests.network.checking import build, check_forward, check_learning, learn, random_lines

LINES = random_lines([(5, 3), (1, 1), (2, 4)], depth=3)


@pytest.fixture(params=["L2f2", "L2xy2", "LS2,5", "LE2,5"])
def network(request):
    return build(request.param, depth=3).initialize(0, weight_range=1.5)


@pytest.mark.parametrize(("convert", "tolerance"), [(Network.to_float, 1e-5), (Network.to_int8, 0.02)])
def test_forward_follows_the_equations(network, convert, tolerance):
    check_forward(convert(network), LINES, tolerance)


def test_backward_matches_finite_differences(network):
    check_learning(network, LINES)


def test_frozen_weights_get_no_gradient(network):
    network.matrices["lstm1"].frozen = True
    outcome = learn(network, LINES)
    assert outcome.input_deltas[0].any()
    assert not outcome.gradients[network.matrices["lstm1"]].any()
