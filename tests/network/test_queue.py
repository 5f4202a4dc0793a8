import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lstmnet import ops
from lstmnet.kernels import rows
from lstmnet.kernels.emit import queue
from lstmnet.kernels.emit.queue import queued
from lstmnet.network import BFLOAT16, Dropout, Network, NetworkIO, Pass, Series, Shape, compute_loss
from lstmnet.network.layers import BUILT_IN
from tests.network.checking import DEPTH, build, line_keys, random_lines


def test_kernels_wait_for_the_end_of_the_block_and_keep_their_order():
    values = np.ones((1, 3), np.float32)
    with queued():
        rows.convert(values, values, 0.0, 5.0)
        assert values[0, 0] == 1
        for _ in range(1000):  # More than the queue holds at first.
            rows.convert(values, values, 1.0, 1.0)
    assert values[0, 0] == 1005


def test_a_recording_runs_only_when_called():
    values = np.zeros((1, 3), np.float32)
    with ops.recording() as add_one:
        rows.convert(values, values, 1.0, 1.0)
    rows.convert(values, values, 10.0, 10.0)
    add_one()
    add_one()
    assert values[0, 0] == 12


TERMS = [
    "Ct3,3,21 Mp2,2 Do0.2 Lfys21 (Lfx21 Lrx21) O1c21",
    "Ct1,1,21 Mp2,1 Dp0.2 Rx Lfx21 Cm1,1,21 S1,2 Lfys21 O1s21",
    "Ct1,1,21 Dw0.2 Lfys21 O1c21",
    "Ct1,1,21 L2f3 Ct1,1,21 Lfys21 LS3,21",
    "Ct1,1,21 Up2,1 (I Ct3,3,21) Lfys21 O1c21",
]


def test_the_terms_hold_every_built_in_layer():
    assert {type(layer) for terms in TERMS for layer in build(terms).root.walk()} == set(BUILT_IN.values())


@pytest.mark.parametrize("options", [{}, {"rescale_deltas": True}, {"keys": None}, {"precision": BFLOAT16}])
@pytest.mark.parametrize("terms", TERMS)
def test_a_queued_pass_equals_a_direct_one(terms, options):
    def learn(context):
        network, x = build(terms), NetworkIO.from_lines(random_lines([(14, 4), (9, 6)]), needs_delta=True)
        run, gradient = Pass(**{"learning": True, "keys": line_keys(1, 2)} | options), network.zeros()
        for _ in range(2):  # Packing the weights flushes the first pass, and so would hide a fault.
            with context():
                out, backward = network.forward(x, run)
                losses, deltas = compute_loss(network.loss, out, [np.array([1, 2]), np.array([3])], 0)
                below = backward(deltas, network.views(gradient))
        return losses, below, gradient

    for actual, expected in zip(learn(ops.deferred), learn(ops.immediately), strict=True):
        assert expected.any()
        assert_array_equal(actual, expected)


def test_a_layer_of_your_own_gets_filled_arrays_and_leaves_the_others_queued(monkeypatch):
    class Doubling(Dropout):
        def forward(self, x, run):
            return x._replace(data=2 * x.data), lambda deltas, _: 2 * deltas

    below, above = build("Ct1,1,21 Ct1,1,21").root.layers
    network = Network(Shape(None, None, DEPTH), Series(below, Doubling(), above))
    x, runs = NetworkIO.from_lines(random_lines(), needs_delta=True), []
    monkeypatch.setattr(queue, "_run", lambda calls, run=queue._run: runs.append(calls[0, 0]) or run(calls))

    def input_deltas(context):
        runs.clear()
        with context():
            out, backward = network.forward(x, Pass(learning=True))
            return backward(out.data, network.views(network.zeros()))

    expected = input_deltas(ops.immediately)
    assert_array_equal(input_deltas(ops.deferred), expected)
    assert len(runs) == 3 < sum(runs)
