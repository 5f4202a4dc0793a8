import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lstmnet.kernels import rows
from lstmnet.kernels.emit.queue import queued, recording
from lstmnet.network import BFLOAT16, Dropout, Network, NetworkIO, Pass, Shape, compute_loss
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
    with recording() as add_one:
        rows.convert(values, values, 1.0, 1.0)
    rows.convert(values, values, 10.0, 10.0)
    add_one()
    add_one()
    assert values[0, 0] == 12


@pytest.mark.parametrize("options", [{}, {"rescale_deltas": True}, {"keys": None}, {"precision": BFLOAT16}])
@pytest.mark.parametrize(
    "terms",
    [
        "Ct3,3,21 Mp2,2 Do0.2 Lfys21 (Lfx21 Lrx21) O1c21",
        "Ct1,1,21 Mp2,1 Dp0.2 Rx Lfx21 Cm1,1,21 S1,2 Lfys21 O1s21",
        "Ct1,1,21 Dw0.2 Lfys21 O1c21",
    ],
)
def test_a_queued_pass_equals_a_direct_one(terms, options):
    def learn(context):
        network, x = build(terms), NetworkIO.from_lines(random_lines([(14, 4), (9, 6)]), needs_delta=True)
        run, gradient = Pass(**{"learning": True, "keys": line_keys(1, 2)} | options), network.zeros()
        for _ in range(2):  # Packing the weights flushes the first pass, and so would hide a fault.
            with context(network, run):
                out, backward = network.forward(x, run)
                losses, deltas = compute_loss(network.loss, out, [np.array([1, 2]), np.array([3])], 0)
                below = backward(deltas, network.views(gradient))
        return losses, below, gradient

    for actual, expected in zip(learn(Network.queuing), learn(lambda *_: queued(False)), strict=True):
        assert expected.any()
        assert_array_equal(actual, expected)


def test_a_layer_of_your_own_gets_its_input_filled():
    class Doubling(Dropout):
        def forward(self, x, run):
            return x._replace(data=2 * x.data), None

    plain, x = build("Ct1,1,21"), NetworkIO.from_lines(random_lines())
    expected = 2 * plain.predict(x)[0]
    doubled = Network(Shape(None, None, DEPTH), type(plain.root)(plain.root, Doubling()))
    assert_array_equal(doubled.predict(x)[0], expected)
