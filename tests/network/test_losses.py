"""The losses against their definitions and against PyTorch."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lstmnet.network import Loss, NetworkIO, compute_loss
from lstmnet.network.losses import frames_needed
from tests.network import reference
from tests.network.checking import check_gradient

LOSSES = [Loss.CTC, Loss.SOFTMAX, Loss.LOGISTIC]


def ours(kind, scores, labels, blank):
    """Each line's loss and deltas, from its (steps, classes) scores."""
    activation = reference.logistic if kind is Loss.LOGISTIC else reference.softmax
    out = NetworkIO.from_lines([activation(line)[:, None] for line in scores])
    losses, deltas = compute_loss(kind, out, [np.array(line, int) for line in labels], blank)
    return losses, [line[:, 0] for line in out.strides.split(deltas)]


def random_scores(steps, classes=5):
    return np.random.default_rng(steps).normal(size=(steps, classes)) * 2


@pytest.mark.parametrize("kind", LOSSES)
@pytest.mark.parametrize("blank", [0, 4])
def test_losses_and_deltas_follow_the_definitions(kind, blank):
    # 15 to 17 labels lie either side of a whole vector of CTC states.
    labels = [[], [1], [2, 2, 3], [1, 2, 3] * 5, [1, 1, 2, 3] * 4, [3] * 17]
    scores = [random_scores(steps) for steps in (3, 1, 4, 31, 25, 40)]
    for line, text, loss, deltas in zip(scores, labels, *ours(kind, scores, labels, blank), strict=True):
        assert loss == pytest.approx(reference.loss(kind, line, text, blank), rel=1e-5)
        check_gradient(deltas, lambda line=line, text=text: reference.loss(kind, line, text, blank), line)


@pytest.mark.parametrize("labels", [[], [1], [1, 1], [2, 1, 2], [1, 1, 1]])
def test_ctc_sums_over_every_path(labels):
    scores = random_scores(5, classes=3)
    total = sum(
        reference.softmax(scores)[range(5), path].prod()
        for path in itertools.product(range(3), repeat=5)
        if [label for label, _ in itertools.groupby(path) if label] == labels
    )
    assert ours(Loss.CTC, [scores], [labels], 0)[0] == pytest.approx([-np.log(total)], rel=1e-5)


def test_ctc_on_thousands_of_steps():
    scores, labels = random_scores(5000), np.random.default_rng(0).integers(1, 5, 600)
    (loss,), (deltas,) = ours(Loss.CTC, [scores], [labels], 0)
    assert loss == pytest.approx(reference.loss(Loss.CTC, scores, labels, 0), rel=1e-6)
    occupancy = reference.softmax(scores) - deltas
    assert -1e-3 < occupancy.min() < occupancy.max() < 1 + 1e-3


@pytest.mark.parametrize(("steps", "count"), [(50, 12), (5000, 600)])
def test_ctc_matches_pytorch(steps, count):
    torch = pytest.importorskip("torch")
    scores, labels = random_scores(steps), np.random.default_rng(0).integers(1, 5, count)
    (loss,), (deltas,) = ours(Loss.CTC, [scores], [labels], 0)
    x = torch.tensor(scores, requires_grad=True)
    theirs = torch.nn.functional.ctc_loss(x.log_softmax(1), torch.tensor(labels), [steps], [count], 0, "sum")
    theirs.backward()
    assert loss == pytest.approx(theirs.item(), rel=1e-6)
    assert_allclose(deltas, x.grad, atol=2e-4)


@pytest.mark.parametrize("kind", LOSSES)
def test_a_probability_of_zero_gives_a_finite_loss_that_pulls_the_right_way(kind):
    (loss,), (deltas,) = ours(kind, [np.array([[200.0, -200, -200]])], [[1]], 0)
    assert 50 < loss < np.inf
    assert_allclose(deltas, [[1, -1, 0]], atol=1e-5)


@pytest.mark.parametrize("kind", LOSSES)
def test_a_line_too_short_for_its_labels_teaches_nothing(kind):
    labels = np.array([1, 1, 2])
    needed = frames_needed(kind, labels)
    losses, deltas = ours(kind, [random_scores(steps) for steps in (needed, needed - 1, 0)], [labels] * 3, 0)
    assert_array_equal(np.isinf(losses), [False, True, True])
    assert [line.any() for line in deltas] == [True, False, False]


@pytest.mark.parametrize(("labels", "blank"), [([5], 0), ([-1], 0), ([1], 5)])
def test_labels_outside_the_classes_are_refused(labels, blank):
    with pytest.raises(ValueError, match="classes from 0 to 4"):
        ours(Loss.CTC, [random_scores(3)], [labels], blank)


def test_a_network_without_an_output_layer_has_no_loss():
    with pytest.raises(ValueError, match="no output layer"):
        ours(Loss.NONE, [random_scores(3)], [[1]], 0)
