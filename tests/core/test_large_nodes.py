"""Scanners skip blocks and columns by bounds, which only nodes of thousands of rows exercise."""

import os

import numpy as np
import pytest
from scipy import sparse
from scipy.special import xlogy

from tests.strategies import CLASS_CRITERIA, cart, make_weights

ROUNDS = int(os.environ.get("DTREE_FAST_CROSSED_ROUNDS", "60"))


def merit(sums, criterion):
    """Minus the cost, up to a constant, from rows of (weight, weighted targets...)."""
    weight, amounts = sums[..., :1], sums[..., 1:]
    if criterion in ("gini", "squared_error"):
        return (amounts**2 / weight).sum(axis=-1)
    return xlogy(amounts, amounts / weight).sum(axis=-1)


def best_gain(column, terms, criterion, min_rows, learns_missing):
    order, n_known = np.argsort(column), np.count_nonzero(~np.isnan(column))
    orders = [order, np.roll(order, -n_known)] if learns_missing else [order[:n_known]]
    best = -np.inf
    for rows in orders:
        values = np.nan_to_num(column[rows], nan=np.inf)
        left, right = terms[rows].cumsum(axis=0), terms[rows[::-1]].cumsum(axis=0)[::-1]
        cuts = np.flatnonzero(values[:-1] != values[1:]) + 1
        cuts = cuts[np.minimum(cuts, len(rows) - cuts) >= min_rows]
        if criterion == "poisson":
            cuts = cuts[np.minimum(left[cuts - 1, 1], right[cuts, 1]) > 0]
        if len(cuts):
            merits = merit(left[cuts - 1], criterion) + merit(right[cuts], criterion)
            best = max(best, merits.max() - merit(left[-1], criterion))
    return best


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_each_split_is_as_good_as_the_best_by_cumulative_sums(seed):
    rng = np.random.default_rng(seed)
    criterion = str(rng.choice([*CLASS_CRITERIA, *CLASS_CRITERIA, "squared_error", "poisson"]))
    n_rows, min_rows = rng.choice([700, 3000, 6000]), int(rng.choice([1, 1, 7, 150]))
    X = rng.normal(size=(n_rows, 6))
    signal = np.sin(3 * X) @ rng.normal(size=6) * rng.choice([0, 0.1, 3]) + rng.normal(size=n_rows)
    X[:, :3] = (X[:, :3] * [1, 8, 1500]).round()
    X[:, 3] *= rng.random(n_rows) < 0.1
    X[rng.random(X.shape) < rng.choice([0, 0, 0.01, 0.3], 6)] = np.nan
    if criterion in CLASS_CRITERIA:
        n_classes = rng.choice([2, 2, 7, 16, 40])
        shares = ((signal.argsort().argsort() + 0.5) / n_rows) ** rng.choice([1, 20])
        y = (shares * n_classes).astype(int)
        amounts = np.eye(n_classes)[y]
    else:
        y = rng.poisson(np.exp(signal / 4) * rng.choice([0.05, 20])).astype(float)
        amounts = y[:, None]
    if criterion != "poisson" and rng.random() < 0.3:
        shuffles = [
            np.arange(n_rows),
            *(rng.permutation(n_rows) for _ in range(rng.integers(1, 6))),
        ]
        y, amounts = y[np.transpose(shuffles)], np.hstack(amounts[shuffles])
    weights = make_weights(rng, n_rows, rng.choice(["equal", "equal", "real", "uneven"])) ** 0.2
    terms = weights[:, None] * np.column_stack([np.ones(n_rows), amounts])
    learns = rng.random() < 0.7
    model = cart(criterion, max_depth=3, min_samples_leaf=min_rows)
    model.set_params(missing="learn" if learns else "surrogate")
    model.fit(sparse.csc_array(X) if rng.random() < 0.2 else X, y, weights)

    tree, paths = model.tree_, model.decision_path(X).toarray().T > 0
    for node in np.flatnonzero((tree.depth < 3) & (tree.impurity > 0)):
        rows = paths[node]
        best = max(best_gain(x, terms[rows], criterion, min_rows, learns) for x in X[rows].T)
        assert tree.is_leaf[node] == (best == -np.inf)
        if not tree.is_leaf[node]:
            counted = learns | ~np.isnan(X[:, tree.feature[node]])
            sides = [terms[paths[tree.first_child[node] + k] & counted].sum(axis=0) for k in (0, 1)]
            gain = merit(np.array(sides), criterion).sum() - merit(sum(sides), criterion)
            assert gain == pytest.approx(best, abs=1e-11 * terms[rows].sum())


@pytest.mark.parametrize("seed", range(12))
def test_rounding_does_not_decide_a_tie_between_a_number_and_a_level(seed):
    rng = np.random.default_rng(seed)
    side = rng.random(20_000) > rng.uniform(0.1, 0.4)
    X, y = np.column_stack([side, side]).astype(float), side ^ (rng.random(20_000) < 0.1)
    regressor = cart("squared_error", categorical_features=[1])
    classifier = cart("gini", categorical_features=[1], class_weight="balanced")
    assert [model.fit(X, y * 1).tree_.feature[0] for model in (regressor, classifier)] == [0, 0]


@pytest.mark.parametrize("seed", range(5))
def test_a_least_weight_that_many_rows_meet_exactly_allows_the_split(seed):
    y = np.sort(np.random.default_rng(seed).choice(10, 20_000, p=np.arange(1, 11) / 55))
    for n_classes in (2, 10):
        model = cart("gini", class_weight="balanced", min_weight_fraction_leaf=1 / n_classes)
        model.fit(np.arange(20_000)[:, None], y * n_classes // 10)
        assert model.get_n_leaves() == n_classes
