"""Several n-gram models as one, so that the search takes one step a character however many there are."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lstmnet.decoding.beam import ngram_step
from lstmnet.decoding.ngram import ORDER, NGram

_EQUAL_SHARES_PRIOR = 10  # In characters for each model.
_ROUNDS = 20


def fit_shares(models: Sequence[NGram], lines: Sequence[np.ndarray], boundary: int) -> np.ndarray:
    """(models,): the shares of the mixture that best predicts `lines` of symbols. They add up to 1."""
    likelihoods = np.exp(
        [_log_probabilities(model, lines, boundary) for model in models]
    )  # (models, symbols)
    shares = np.ones(len(models)) / len(models)
    for _ in range(_ROUNDS):  # Expectation maximization.
        weighted = shares[:, None] * likelihoods
        shares = (weighted / weighted.sum(axis=0)).sum(axis=1) + _EQUAL_SHARES_PRIOR
        shares /= shares.sum()
    return shares


def _log_probabilities(model: NGram, lines: Sequence[np.ndarray], boundary: int) -> list[float]:
    logs = []
    for line in lines:
        _, state = ngram_step(*model.tables, 0, boundary)
        for symbol in line.tolist():
            log_p, state = ngram_step(*model.tables, state, symbol)
            logs.append(log_p)
    return logs


def renumbered(model: NGram, new_symbols: np.ndarray, classes: int) -> NGram:
    """With `new_symbols[old]` for each symbol, and without the n-grams that hold one for which that is -1."""
    return _merged([(model, new_symbols)], np.ones(1), classes)


def mixed(models: Sequence[NGram], shares: np.ndarray, classes: int) -> NGram:
    """Each n-gram that any model holds gets the weighted mean of their probabilities for it.

    The backoff weights are such means too, so other n-grams get only nearly that.
    """
    return _merged([(model, np.arange(classes)) for model in models], shares, classes)


def _merged(parts: Sequence[tuple[NGram, np.ndarray]], shares: np.ndarray, classes: int) -> NGram:
    parents, symbols, suffixes, starts, places = _union(parts, classes)
    nodes = len(parents)
    mixture = np.zeros((nodes, 2))
    for (model, _), place, share in zip(parts, places, shares, strict=True):
        own, logs = np.zeros(nodes, bool), np.zeros((nodes, 2))
        kept = place >= 0
        own[place[kept]], logs[place[kept]] = True, model.logs[kept]
        for start, stop in pairwise(starts):
            lacking = start + np.flatnonzero(~own[start:stop])
            logs[lacking, 0] = logs[parents[lacking], 1] + logs[suffixes[lacking], 0]
        mixture += share * np.exp(logs)
    dtype = np.min_scalar_type(classes)
    children = np.bincount(parents[1:], minlength=nodes)
    return NGram(
        symbols.astype(dtype), children.astype(dtype), np.log(mixture.clip(max=1)).astype(np.float16)
    )


def _union(
    parts: Sequence[tuple[NGram, np.ndarray]], classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[int], list[np.ndarray]]:
    """The trie of all n-grams: each node's parent, last symbol and suffix, and where each length starts.

    Also, for each model, the node that each of its own has become, or -1.
    """
    keys, suffixes, starts = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)], [1]
    places = [np.append(0, np.full(len(model.symbols) - 1, -1)) for model, _ in parts]
    levels = [np.arange(1)] * len(parts)  # Each model's nodes of the latest length.
    for _ in range(ORDER):
        found = []
        for index, (model, new_symbols) in enumerate(parts):
            shorter = levels[index]
            parents = np.repeat(places[index][shorter], model.children[shorter].astype(np.int64))
            levels[index] = level = shorter[-1:].sum() + 1 + np.arange(len(parents))
            symbols = new_symbols[model.symbols[level]]
            kept = (parents >= 0) & (symbols >= 0)
            found.append((level[kept], (parents * classes + symbols)[kept]))
        keys.append(np.unique(np.concatenate([own_keys for _, own_keys in found])))
        suffixes.append(np.zeros(len(keys[-1]), np.int64))
        for (model, _), place, (nodes, own_keys) in zip(parts, places, found, strict=True):
            positions = np.searchsorted(keys[-1], own_keys)
            place[nodes] = starts[-1] + positions
            suffixes[-1][positions] = place[model.tables[0][nodes, 2]]
        starts.append(starts[-1] + len(keys[-1]))
    parents, symbols = np.divmod(np.concatenate(keys), classes)
    return parents, symbols, np.concatenate(suffixes), starts, places
