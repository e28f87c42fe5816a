"""The search through buckets finds the tree of the general scanner, on data meant to mislead it."""

import numpy as np
import pytest
from sklearn.base import clone

import dtree_fast as dt
from dtree_fast._core.support import fast_paths
from tests.strategies import assert_same_splits, assert_same_tree, cart, make_weights

N_ROWS = 30_000
CRITERIA = ["gini", "entropy", "squared_error"]


def normal(rng):
    return rng.normal(size=(N_ROWS, 5))


def one_step_apart(rng):
    return 1 + rng.integers(5000, size=(N_ROWS, 5)) * np.finfo(np.float64).eps


def misleading_sample(rng):
    """Nearly all rows lie in a sliver of the range that any evenly spaced sample of them spans."""
    X = 1e3 + normal(rng) * 1e-6
    X[::2] = normal(rng)[::2]
    X[rng.integers(N_ROWS, size=5)] = 1e30
    return X


COLUMNS = {
    "float32": lambda rng: normal(rng).astype(np.float32),
    "heavy tails": lambda rng: rng.standard_cauchy((N_ROWS, 5)) ** 3,
    "long ties": lambda rng: normal(rng) * (rng.random((N_ROWS, 5)) < [0.01, 0.1, 0.5, 0.9, 0]),
    "one step apart": one_step_apart,
    "sorted": lambda rng: np.sort(normal(rng), axis=0) * [1, -1, 1, -1, 1],
    "misleading sample": misleading_sample,
    "gaps": lambda rng: np.where(rng.random((N_ROWS, 5)) < 0.2, np.nan, np.exp(3 * normal(rng))),
    "copies": lambda rng: normal(rng)[:, [0, 0, 1, 1, 2]] * [1, -1, 1, 3, 1],
}


def targets(rng, X, criterion, strength=3.0, n_classes=2):
    ranks = X.argsort(axis=0, kind="stable").argsort(axis=0) / len(X)
    signal = strength * (ranks[:, 0] + (ranks[:, 1] > 0.97) + ranks[:, 2] * ranks[:, 3])
    y = signal + rng.normal(size=len(X))
    return y if criterion == "squared_error" else y.argsort().argsort() * n_classes // len(X)


def assert_general_scanner_agrees(model, *rows):
    with fast_paths.without(*fast_paths.FLAGS):
        general = clone(model).fit(*rows)
    assert_same_splits(clone(model).fit(*rows), general)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("columns", COLUMNS)
def test_awkward_columns(columns, criterion):
    rng = np.random.default_rng(len(columns))
    X = COLUMNS[columns](rng)
    assert_general_scanner_agrees(cart(criterion, max_depth=5), X, targets(rng, X, criterion))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("strength", [0, 0.1])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_noise_and_weak_signals(criterion, strength, n_classes):
    rng = np.random.default_rng(n_classes)
    X = normal(rng)
    y = targets(rng, X, criterion, strength, n_classes)
    assert_general_scanner_agrees(cart(criterion, max_depth=6), X, y)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("weights", ["whole", "real", 3, 12])
def test_weights_of_any_spread(criterion, weights):
    rng = np.random.default_rng(0)
    X = normal(rng)
    if isinstance(weights, str):
        weights = make_weights(rng, N_ROWS, weights)
    else:
        weights = 10.0 ** rng.uniform(-weights, weights, N_ROWS)
    y = targets(rng, X, criterion)
    assert_general_scanner_agrees(cart(criterion, max_depth=5), X, y, weights)


def test_a_target_with_outliers_far_from_zero():
    rng = np.random.default_rng(0)
    X = normal(rng)
    y = 1e9 + targets(rng, X, "squared_error") + rng.standard_cauchy(N_ROWS)
    assert_general_scanner_agrees(cart("squared_error", max_depth=6), X, y)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "settings",
    [
        {"min_samples_leaf": 3000},
        {"min_weight_fraction_leaf": 0.05},
        {"max_leaf_nodes": 12},
        {"max_depth": 8, "max_features": 2},
        {"max_depth": 5, "categorical_features": [3, 4]},
        {"max_depth": 4, "pruning": dt.pruning.CostComplexity(cv=3)},
    ],
    ids=str,
)
def test_limits_and_categories(criterion, settings):
    rng = np.random.default_rng(0)
    X = COLUMNS["gaps"](rng)
    X[:, 3:] = rng.integers(0, [5, 200], (N_ROWS, 2))
    model = cart(criterion, random_state=0, **settings)
    assert_general_scanner_agrees(model, X, targets(rng, X, criterion))


def test_the_better_of_two_near_columns_wins_where_charges_make_both_scores_negative():
    rng = np.random.default_rng(0)
    levels, y = rng.integers(40, size=6000), rng.normal(size=6000)
    model = cart("squared_error", max_depth=1, categorical_features=[0, 1])
    model.set_params(categorical_split="auto")
    for row in np.abs(y - y.mean()).argsort()[:60]:  # Moving such a row barely changes a gain.
        X = np.column_stack([levels, levels])
        X[row, 1] = (levels[row] + 1) % 40
        assert_general_scanner_agrees(model, X, y)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_threads_share_a_nodes_rows(criterion):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300_000, 4))
    y = targets(rng, X, criterion)
    assert_same_tree(*(cart(criterion, max_depth=7, n_jobs=n).fit(X, y) for n in (1, 3)))


@pytest.mark.parametrize("n_rows", [1000, N_ROWS])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_the_wider_gap_wins_a_tie_in_any_order_of_the_columns(n_rows, order):
    y = np.arange(n_rows) >= n_rows // 2
    X = np.column_stack([y, np.arange(n_rows)])[:, order]
    assert order[cart("gini").fit(X, y).tree_.feature[0]] == 0


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize(("weights", "n_jobs"), [(None, 1), ("whole", 2)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_deep_tree_that_changes_from_buckets_to_sorting(order, criterion, weights, n_jobs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(160_000, 4)).copy(order)
    X[rng.random(X.shape) < 0.02] = np.nan
    weights = weights and make_weights(rng, len(X), weights)
    model = cart(criterion, max_depth=11, n_jobs=n_jobs)
    assert_general_scanner_agrees(model, X, targets(rng, X, criterion), weights)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "settings",
    [
        {"splitter": "lookahead"},
        {"forced_splits": {"column": 0, "at": 0.3, "left": {"column": 3, "at": [1, 4]}}},
        {"forced_splits": {"column": 3, "left": {"column": 2}, "right": {"column": 0, "at": 1.1}}},
    ],
    ids=["lookahead", "given", "searched"],
)
def test_planned_splits_of_large_nodes(settings, dtype, criterion):
    rng = np.random.default_rng(0)
    X = COLUMNS["gaps"](rng).round(1).astype(dtype)
    X[:, 3] = rng.integers(5, size=N_ROWS)
    model = cart(criterion, max_depth=3, categorical_features=[3], **settings)
    assert_general_scanner_agrees(model, X, targets(rng, X, criterion))
