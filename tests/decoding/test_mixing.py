import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lstmnet.decoding.beam import ngram_step
from lstmnet.decoding.mixing import fit_shares, mixed, renumbered
from lstmnet.decoding.ngram import NGram

CLASSES, BOUNDARY = 6, 5
texts = st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=12), min_size=1, max_size=8)


def model_of(lines):
    return NGram.from_lines([np.array(line) for line in lines * 2], BOUNDARY, np.arange(CLASSES))


def probabilities(model, line, boundary=BOUNDARY):
    """Of each symbol after those before it."""
    state, logs = ngram_step(*model.tables, 0, boundary)[1], []
    for symbol in line:
        log_p, state = ngram_step(*model.tables, state, symbol)
        logs.append(log_p)
    return np.exp(logs)


@given(texts, texts, st.floats(0.1, 0.9))
def test_text_that_either_model_has_seen_gets_the_weighted_mean(first, second, share):
    models, shares = [model_of(first), model_of(second)], np.array([share, 1 - share])
    mixture = mixed(models, shares, CLASSES)
    mixture.check(CLASSES)
    for line in first + second:
        expected = shares @ [probabilities(model, line) for model in models]
        assert_allclose(probabilities(mixture, line), expected, rtol=0.02)


@given(texts, texts, texts)
def test_a_mixture_stays_nearly_normalized_after_any_context(first, second, contexts):
    mixture = mixed([model_of(first), model_of(second)], np.array([0.5, 0.5]), CLASSES)
    for context in contexts:
        total = sum(probabilities(mixture, [*context, symbol])[-1] for symbol in range(CLASSES))
        assert total == pytest.approx(1, abs=0.25)


@given(texts, texts, st.permutations(range(5)))
def test_renumbering_keeps_the_probabilities_of_the_symbols_that_stay(lines, probes, order):
    model, new_symbols = model_of(lines), np.array([order[0], -1, *order[1:]])
    result = renumbered(model, new_symbols, 5)
    result.check(5)
    for probe in probes + lines:
        probe = [symbol for symbol in probe if symbol != 1]
        found = probabilities(result, new_symbols[probe].tolist(), new_symbols[BOUNDARY])
        assert_allclose(found, probabilities(model, probe), rtol=0.005)


def test_shares_follow_the_text():
    rising, falling = [0, 1, 2, 3, 4] * 4, [4, 3, 2, 1, 0] * 4
    models = [model_of([rising]), model_of([falling])]
    lines = [np.array(line) for line in [rising] * 30 + [falling] * 10]
    first, second = (np.concatenate([probabilities(model, line) for line in lines]) for model in models)
    best = max(np.arange(0.01, 1, 0.01), key=lambda share: np.log(share * first + (1 - share) * second).sum())
    assert_allclose(fit_shares(models, lines, BOUNDARY), [best, 1 - best], atol=0.02)
    assert_allclose(fit_shares(models, [], BOUNDARY), [0.5, 0.5])
