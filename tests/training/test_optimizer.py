import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lstmnet.cluster import Cluster
from lstmnet.kernels.orthogonal import orthogonalize
from lstmnet.network import BFLOAT16, FLOAT32, Network, Workspace
from lstmnet.threads import Threads
from lstmnet.training import Settings
from lstmnet.training.optimizer import MUON_ITERATIONS, Optimizer

RATE, MOMENTUM, SECOND, DECAY = 0.01, 0.9, 0.99, 0.1


def make(**options):
    network = Network.from_spec("[1,1,0,37 Ct1,1,5 O1c3]").initialize()
    settings = Settings(**{"momentum": MOMENTUM, "second_momentum": SECOND, "clip": 1e9} | options)
    return Optimizer(network, settings, Threads(2), FLOAT32)


def feed(optimizer, seed, share=1.0):
    """Spread a random gradient over both threads, take a step, and return the first layer's part."""
    network, parts = optimizer.network, []
    for thread, row in enumerate(optimizer.gradients):
        for view in network.views(row).values():
            view[:] = np.random.default_rng([seed, thread]).normal(size=view.shape)
        parts.append(network.views(row)[network.matrices["dense1"]].astype(float))
    assert optimizer.step(0.5, RATE, share, Cluster())
    return 0.5 * sum(parts)


def newton_schulz(matrix, iterations):
    """The same polynomial, applied to the singular values."""
    left, values, right = np.linalg.svd(matrix / np.linalg.norm(matrix), full_matrices=False)
    for _ in range(iterations):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    return left * values @ right


@pytest.mark.parametrize("rule", ["adam", "adagrad", "momentum", "muon"])
def test_rules_match_their_definitions(rule):
    optimizer = make(optimizer=rule, weight_decay=DECAY)
    actual = optimizer.network.matrices["dense1"].values
    expected, mean, square, total = actual.astype(float), 0, 0, 0
    estimates = []
    for step in range(1, 5):
        gradient = feed(optimizer, step)
        estimates.append(np.clip(gradient[:-1] @ gradient[-1] / (gradient[-1] @ gradient[-1]), -1, 1))
        inputs = np.mean(estimates, axis=0) * (rule == "muon")
        gradient[:-1] -= np.outer(inputs, gradient[-1])
        mean = MOMENTUM * mean + (1 - MOMENTUM) * gradient
        square, total = SECOND * square + (1 - SECOND) * gradient**2, total + gradient**2
        direction = mean / (1 - MOMENTUM**step) / np.sqrt(square / (1 - SECOND**step))
        if rule == "muon":
            ahead = MOMENTUM * mean + (1 - MOMENTUM) * gradient
            direction[:-1] = newton_schulz(ahead[:-1], MUON_ITERATIONS) * 0.2 * np.sqrt(37)
        direction = {"adagrad": mean / np.sqrt(total), "momentum": mean / (1 - MOMENTUM)}.get(rule, direction)
        direction[:-1] += DECAY * expected[:-1]
        direction[-1] -= inputs @ direction[:-1]
        expected -= RATE * direction
        assert_allclose(actual, expected, atol=2e-6)
    assert not optimizer.gradients.any()


@pytest.mark.parametrize(("number", "tolerance"), [(FLOAT32, 1e-4), (BFLOAT16, 2e-2)])
@pytest.mark.parametrize("shape", [(41, 7), (9, 13)])
def test_orthogonalize_matches_the_singular_values_and_leaves_other_columns(number, tolerance, shape):
    before = np.random.default_rng(0).normal(size=(shape[0], shape[1] + 5)).astype(np.float32)
    after, columns = before.copy(), range(2, 2 + shape[1])
    orthogonalize(after, columns, 1.0, 4, number, Workspace())
    assert_allclose(after[:, columns], newton_schulz(before[:, columns], 4), atol=tolerance)
    assert_array_equal(np.delete(after, columns, 1), np.delete(before, columns, 1))


def test_clipping_bounds_the_whole_gradient():
    optimizer = make(optimizer="momentum", momentum=0, clip=0.25)
    before = optimizer.network.parameters.copy()
    feed(optimizer, 0)
    assert np.linalg.norm(optimizer.network.parameters - before) == pytest.approx(RATE * 0.25, rel=1e-3)


def test_layer_rates_scale_only_their_layer():
    moves = []
    for rates in ({}, {"dense*": 0.5}):
        optimizer = make(layer_rates=rates)
        before = optimizer.network.parameters.copy()
        feed(optimizer, 0)
        moves.append(list(optimizer.network.views(optimizer.network.parameters - before).values()))
    assert_allclose(moves[1][0], moves[0][0] / 2, atol=1e-7)
    assert_array_equal(moves[1][1], moves[0][1])


def test_a_frozen_layer_goes_on_after_thawing_as_if_it_had_not_stopped():
    paused, steady = make(), make()
    for optimizer in (paused, steady):
        feed(optimizer, 0)
    paused.network.matrices["dense1"].frozen = True
    feed(paused, 7)
    paused.network.matrices["dense1"].frozen = False
    for optimizer in (paused, steady):
        feed(optimizer, 1)
    assert_array_equal(paused.network.matrices["dense1"].values, steady.network.matrices["dense1"].values)


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_non_finite_step_changes_nothing(poison):
    optimizer = make()
    before = optimizer.network.parameters.copy()
    optimizer.gradients[1, 3] = poison
    assert not optimizer.step(1.0, RATE, 1.0, Cluster())
    assert_array_equal(optimizer.network.parameters, before)
    assert not optimizer.gradients.any() and not optimizer.first.any()


def test_the_average_trails_the_weights():
    optimizer = make()
    before = optimizer.network.parameters.copy()
    feed(optimizer, 0, share=0.25)
    assert_allclose(optimizer.average, 0.75 * before + 0.25 * optimizer.network.parameters, atol=1e-7)


@pytest.mark.parametrize(("sign", "share"), [(1, 0), (-1, 1)])
def test_reversals_are_counted(sign, share):
    optimizer = make()
    for value in (1, sign):
        optimizer.gradients[0] = value
        optimizer.step(1.0, RATE, 1.0, Cluster())
    assert optimizer.layers["output"].reversed_share == share
