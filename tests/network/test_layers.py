"""Each layer against its equations, in every number type."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lstmnet.network import (
    BFLOAT16,
    FLOAT32,
    INT8,
    LSTM,
    Activation,
    Convolve,
    FullyConnected,
    Loss,
    Matrix,
    Maxpool,
    NetworkIO,
    Parallel,
    Pass,
    Reversed,
    Series,
)
from tests.network.checking import (
    DEPTH,
    build,
    check_forward,
    check_learning,
    check_lines,
    learn,
    random_lines,
)

DENSE = [f"C{letter}1,1,21" for letter in "tsrpnlm"] + ["O2c21", "O2s21", "O2l21"]
CONVOLUTIONS = ["Ct3,3,21", "Ct1,5,21", "Ct5,1,21", "Ct3,3,21 Mp2,2", "Cp3,5,21 Mp3,1", "Cm3,3,21 Mp2,2"]
RECURRENT = ["Lfx21", "Lrx21", "Lfy21", "Lry21", "Lfxs21", "Lrxs21", "Lfys21", "Lrys21", "Lbx21"]
MOVING = ["Mp2,3", "S2,3", "S1,1", "Rx Ct3,3,21", "Ry Lfys21", "Rt [Lfx21 Mp1,2]", "(Lfy21 S1,1 Ct3,3,21)"]
SKIP = "Ct1,1,21 Up2,2 (I [Mp2,2 Ct3,3,21 Up2,2]) O2l21"
STACK = "Ct3,3,21 Mp2,2 Lfys21 Lrx21 Dp0.2 O1c21"


@pytest.mark.parametrize("terms", [*DENSE, *CONVOLUTIONS, *RECURRENT, *MOVING, "I", "Up2,3", SKIP, STACK])
def test_layers_follow_their_equations_forward_and_backward(terms):
    check_forward(build(terms), random_lines())
    check_learning(build(terms), random_lines())


@pytest.mark.parametrize("depth", [1, 3])
def test_convolution_of_pixels(depth):
    check_learning(build("Ct3,3,21 Mp2,2", depth), random_lines(depth=depth))


def test_pooling_keeps_nan():
    lines = random_lines([(4, 2)])
    lines[0][0, 1], lines[0][2, 0] = np.nan, np.nan
    assert np.isnan(learn(build("Mp2,2"), lines).outputs[0]).all()


def test_parallel_branches_must_agree_on_every_line():
    with pytest.raises(ValueError, match="same height and width"):
        Parallel(Maxpool((1, 2)), Maxpool((2, 1))).forward(
            NetworkIO.from_lines(random_lines([(4, 4)])), Pass()
        )


def test_a_pool_too_large_to_fuse():
    check_learning(build("Ct3,3,21 Mp4,5"), random_lines([(11, 9), (5, 4)]))


@pytest.mark.parametrize("precision", [FLOAT32, BFLOAT16])
def test_batches_larger_than_a_block_of_rows_or_a_group_of_sequences(precision):
    lines = random_lines([(30, 13), (27, 3), (2, 14)])
    tolerance = 1e-4 if precision == FLOAT32 else 0.04
    check_learning(build("Ct3,3,21 Lry21 Lfx21 O2c21"), lines, tolerance, precision=precision)


@pytest.mark.parametrize("terms", ["Ct1,1,21", "Ct3,3,21", "Lbx21", "Lfys21", "Dp0.2 O2c21"])
def test_bfloat16_is_near_the_equations_but_not_float32(terms):
    network, lines = build(terms), random_lines()
    check_learning(network, lines, 0.03, precision=BFLOAT16)
    assert (learn(network, lines, precision=BFLOAT16).outputs[0] != learn(network, lines).outputs[0]).any()


@pytest.mark.parametrize("precision", [FLOAT32, BFLOAT16])
@pytest.mark.parametrize("terms", ["Ct3,3,21", "Lbx21", "Lfys21"])
def test_int8_products_are_near_the_equations_but_not_floats(terms, precision):
    network, lines = build(terms), random_lines([(30, 13), (27, 3), (2, 14)])  # More rows than a block.
    check_learning(network, lines, 0.05, precision=precision, quantize=True)
    exact, rounded = (learn(network, lines, precision=precision, quantize=each) for each in (False, True))
    assert (exact.outputs[0] != rounded.outputs[0]).any()


def test_int8_products_with_pooling():
    check_learning(build("Ct3,3,21 Mp2,2"), random_lines([(2, 2), (3, 3)]), 0.04, quantize=True)


@pytest.mark.parametrize("scale", [1e-6, 1e4])
@pytest.mark.parametrize("terms", ["Ct3,3,21", "Lfx21"])
def test_int8_products_keep_their_precision_for_deltas_of_any_size(terms, scale):
    network, lines = build(terms), random_lines()
    usual = learn(network, lines, quantize=True)
    scaled = learn(network, lines, [each * scale for each in usual.deltas], quantize=True)
    for pair in (
        (usual.input_deltas, scaled.input_deltas),
        (usual.gradients.values(), scaled.gradients.values()),
    ):
        check_lines([each / scale for each in pair[1]], pair[0], 0.1)


def test_pooling_in_bfloat16():
    """Rounding changes the winner of close contests, so the gradient is compared on lines of one window."""
    check_learning(build("Ct3,3,21 Mp2,2"), random_lines([(2, 2), (3, 3)]), 0.03, precision=BFLOAT16)
    check_forward(build("Ct1,1,21 Mp2,2 Rx S2,1"), random_lines(), 0.02, precision=BFLOAT16)


@pytest.mark.parametrize(
    "terms", ["Ct1,1,21", "Cr1,1,21", "Ct3,3,21", "Lbx21", "Lfy21 Mp2,2 Rx S1,2", SKIP, STACK]
)
def test_int8_is_near_the_equations(terms):
    network = build(terms).to_int8()
    assert all(matrix.values.dtype == INT8 for matrix in network.matrices.values())
    check_forward(network, random_lines(), 0.025)


def test_int8_flows_between_layers_and_the_softmax_is_float():
    traced = build(STACK).to_int8().trace(NetworkIO.from_lines(random_lines()))
    assert [out.data.dtype for _, out, _ in traced] == [INT8] * 5 + [FLOAT32]


def test_a_layer_fed_by_unbounded_values_stays_float():
    network = build("Cr1,1,21 Mp2,2 Ct1,1,21 O2c21").to_int8()
    assert [matrix.is_int8 for matrix in network.matrices.values()] == [True, False, True]


def test_each_output_has_its_own_int8_scale():
    values = np.random.default_rng(0).normal(size=(9, 3)) * [1, 1e-4, 0]
    quantized = Matrix(values).to_int8()
    assert_array_equal(np.abs(quantized.values).max(axis=0), [127, 127, 0])
    assert (np.abs(quantized.to_float().values - values) <= quantized.scales * 0.5001).all()


@pytest.mark.parametrize("reverse", [False, True])
def test_lstm_matches_pytorch(reverse):
    torch = pytest.importorskip("torch")
    network, (line,) = build("Lrx21" if reverse else "Lfx21"), random_lines([(40, 3)])
    ours, matrix = learn(network, [line]), network.matrices["lstm1"]
    weights = torch.tensor(matrix.values.astype(float), requires_grad=True)
    candidate, input_gate, forget_gate, output_gate = weights.T.chunk(4)
    theirs = torch.cat([input_gate, forget_gate, candidate, output_gate])
    named = {"weight_ih_l0": theirs[:, :DEPTH], "weight_hh_l0": theirs[:, DEPTH:-1]}
    named |= {"bias_ih_l0": theirs[:, -1], "bias_hh_l0": 0 * theirs[:, -1]}
    x, flipped = torch.tensor(line, requires_grad=True), [0] if reverse else []
    out = torch.func.functional_call(torch.nn.LSTM(DEPTH, 21).double(), named, x.flip(flipped))[0].flip(
        flipped
    )
    out.backward(torch.tensor(ours.deltas[0]))
    check_lines([*ours.outputs, *ours.input_deltas], [out.detach().numpy(), x.grad.numpy()], 5e-5)
    assert_allclose(ours.gradients[matrix], weights.grad, atol=3e-4)


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (lambda: Convolve(1, 4, (2, 3)), "must be odd"),
        (lambda: FullyConnected(0, 4), "inputs must be at least 1"),
        (lambda: FullyConnected(3, 4, Activation.TANH, Loss.CTC), "needs the softmax"),
        (lambda: LSTM(3, 4, "z"), "axis must be"),
        (lambda: Reversed(LSTM(3, 4), "z"), "axis must be"),
        (Series, "at least one layer"),
    ],
)
def test_impossible_layers_are_refused(construct, message):
    with pytest.raises(ValueError, match=message):
        construct()


WEIGHTED = ["Ct1,1,21", "Ct3,3,21", "Lfx21"]


@pytest.mark.parametrize("terms", WEIGHTED)
def test_input_of_the_wrong_depth_is_refused(terms):
    with pytest.raises(ValueError, match="takes a depth of 21, not 3"):
        build(terms).forward(NetworkIO.from_lines(random_lines(depth=3)))


@pytest.mark.parametrize("terms", WEIGHTED)
def test_deltas_of_the_wrong_shape_are_refused(terms):
    with pytest.raises(ValueError, match="deltas must have the output's shape"):
        learn(build(terms), random_lines(), deltas=random_lines([(2, 2)]))


@pytest.mark.parametrize("terms", WEIGHTED)
def test_deltas_cannot_pass_through_int8(terms):
    with pytest.raises(ValueError, match="call to_float"):
        learn(build(terms).to_int8(), random_lines())


@pytest.mark.parametrize(("terms", "options"), [("Lfx21", {}), ("Ct3,3,21", {"pool": (2, 2)})])
def test_a_pass_that_kept_nothing_cannot_go_backward(terms, options):
    x = NetworkIO.from_lines(random_lines(), needs_delta=True)
    out, backward = build(terms).root.layers[0].forward(x, Pass(), **options)
    with pytest.raises(ValueError, match="learning=True"):
        backward(np.ones_like(out.data), {})
