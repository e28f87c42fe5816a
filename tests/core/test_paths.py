"""Threads, frames and the choice of kernel never change the tree."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import dtree_fast as dt
from dtree_fast._core.data import job
from dtree_fast._core.data.table import Table
from dtree_fast._fit import growth as _growth
from dtree_fast._fit import presort as _presort
from dtree_fast._fit.codes import code_columns
from dtree_fast._utils.progress import Progress
from dtree_fast._utils.threads import ThreadPool
from tests.strategies import assert_same_splits, assert_same_tree, cart, make_weights


def table(n_rows, model, n_classes=2, missing=0.1):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 12))
    X[:, :4] = rng.integers(0, [3, 9, 40, 300], (n_rows, 4))
    X[:, 9:] = X[:, 9:].round(1) * (rng.random((n_rows, 3)) < 0.2)
    signal = X[:, 0] + X[:, 2] % 3 + X[:, 4] * X[:, 5] + X[:, 6] + X[:, 9] + rng.normal(size=n_rows)
    X[:, 2:7][rng.random((n_rows, 5)) < missing] = np.nan
    is_regressor = isinstance(model, dt.DecisionTreeRegressor)
    return X, np.abs(signal) if is_regressor else np.clip(signal // 2, 0, n_classes - 1)


NOMINAL = {"categorical_features": [0, 1, 2]}
MODELS = [
    cart("gini"),
    cart("entropy", missing="surrogate", **NOMINAL),
    cart("squared_error", min_samples_leaf=3, **NOMINAL),
    cart("squared_error", max_leaf_nodes=50),
    cart("poisson", max_depth=7, monotonic_cst=[1] + [0] * 11),
    cart("absolute_error", max_depth=6),
    cart("gini", max_features=3, random_state=0),
    cart("gini", splitter="random", random_state=0),
    dt.ID3Classifier(numeric_split="intervals", **NOMINAL),
    dt.C45Classifier(**NOMINAL),
]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_threads_grow_the_same_tree(model):
    X, y = table(40_000, model, n_classes=3)
    assert_same_tree(clone(model).fit(X, y), clone(model).set_params(n_jobs=3).fit(X, y))


def test_threads_agree_where_gains_differ_by_about_their_rounding():
    rng = np.random.default_rng(29)
    X = rng.normal(size=(11_000, 40)).astype(np.float32)
    y = (X[:, 0] + rng.normal(size=11_000) > 0) * 1
    weights = rng.random(11_000) * 10.0 ** rng.uniform(-16, -13)
    weights[:2], y[:2] = 1, (0, 1)
    stumps = [cart("squared_error", max_depth=1, n_jobs=n_jobs) for n_jobs in (1, 2)]
    assert_same_tree(*(stump.fit(X, y, weights) for stump in stumps))


@pytest.mark.parametrize("model", [cart("gini"), cart("squared_error", max_depth=12)], ids=str)
def test_sparse_input_and_threads_grow_the_dense_tree(model):
    X, y = table(40_000, model)
    threaded = clone(model).set_params(n_jobs=2).fit(sparse.csc_array(X), y)
    assert_same_splits(clone(model).fit(X, y), threaded)


@pytest.mark.parametrize("criterion", ["entropy", "squared_error"])
@pytest.mark.parametrize("n_values", [1, 4, 10**6])
def test_the_random_splitter_cuts_sparse_columns_as_dense_ones(criterion, n_values):
    rng = np.random.default_rng(n_values)
    X = rng.integers(-n_values, n_values + 1, (1500, 30)) * (rng.random((1500, 30)) < 0.2) / 3
    y = X @ rng.normal(size=30) + rng.normal(size=1500)
    y = y > 0 if criterion == "entropy" else y
    X[:, :5][rng.random((1500, 5)) < 0.05] = np.nan
    model = cart(criterion, splitter="random", random_state=1)
    assert_same_splits(clone(model).fit(X, y), clone(model).fit(sparse.csr_array(X), y))


@pytest.mark.parametrize("n_classes", [2, 4, 60])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_the_general_scanner_agrees_with_the_quick_ones(model, n_classes):
    X, y = table(3000, model, n_classes)
    # One light twin of a row makes the weights unequal, and the two still weigh 1 together.
    if model.min_samples_leaf > 1 or getattr(model, "missing", "") == "surrogate":
        model = clone(model).set_params(min_samples_leaf=1, missing="learn")
    weights = np.append(np.ones(len(y)), 1.0) * 2
    weights[[0, -1]] = 1
    twinned = clone(model).fit(np.vstack([X, X[:1]]), np.append(y, y[0]), weights)
    assert_same_splits(clone(model).fit(X, y, np.full(len(y), 2.0)), twinned)


@pytest.fixture
def limit_vector_bits():
    yield job.limit_vector_bits
    job.limit_vector_bits(512)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [15, 40, 300, 5000, 70_001, 1_100_000])
def test_presorting_ranks_as_numpy_does(n_rows, dtype):
    rng = np.random.default_rng(n_rows)
    normal, gaps = rng.normal(size=n_rows), np.where(rng.random(n_rows) < 0.1, np.nan, 0)
    columns = [normal, normal + gaps, normal.round(3), np.exp(15 * normal), np.sort(normal)[::-1]]
    # Values that differ only in late digits, beside others that make the early ones vary.
    columns += [1.8e9 + normal.round(4) * 1e4 + gaps, np.sign(normal) + normal * 1e-7]
    columns += [1 + rng.integers(n_rows, size=n_rows) * 2.0**-52, rng.integers(n_rows, size=n_rows)]
    X = np.column_stack(columns).astype(dtype)
    with ThreadPool(1, Progress()) as pool:
        found = _presort._sort_dense(Table(list(X.T)), None, None, pool, Progress())
    entries = found.entries.view([("row", np.uint32), ("key", np.uint32)])
    for column, entry, n_distinct in zip(X.T, entries, found.n_distinct, strict=True):
        assert_array_equal(entry["row"], column.argsort(kind="stable"))
        values, ranks = np.unique(np.sort(column[~np.isnan(column)]), return_inverse=True)
        assert_array_equal(entry["key"][: len(ranks)] >> 1, ranks)
        assert n_distinct == len(values)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_vector_instructions_do_not_change_the_tree(model, limit_vector_bits):
    X, y = table(5000, model)
    with_them = clone(model).fit(X, y)
    for bits in 256, 0:
        limit_vector_bits(bits)
        assert_same_tree(with_them, clone(model).fit(X, y))


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize(
    ("n_outputs", "n_classes", "weights"),
    [(1, 2, "equal"), (1, 2, "real"), (1, 2, "whole"), (3, 2, "equal"), (9, 4, "equal")],
)
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 3, "min_weight_fraction_leaf": 0.002}])
def test_vector_lanes_find_the_splits_of_the_plain_scanners(
    criterion, n_outputs, n_classes, weights, limits, limit_vector_bits
):
    rng = np.random.default_rng(n_outputs)
    X = rng.normal(size=(3000, 11))
    X[:, :3], X[:, 3], X[:, 4] = X[:, :3].round(), -X[:, 5], 0  # Repeats, a mirror and a constant.
    y = X @ rng.normal(size=(11, n_outputs)) + rng.normal(size=(3000, n_outputs))
    y = np.clip(y // 2, 0, n_classes - 1) if criterion == "gini" else y
    rows = X, y.squeeze(), make_weights(rng, 3000, weights)
    with_them = cart(criterion, **limits).fit(*rows)
    limit_vector_bits(0)
    assert_same_splits(with_them, cart(criterion, **limits).fit(*rows))


@pytest.mark.parametrize("seed", range(120))
def test_counting_columns_of_few_values_agrees_with_sorting_them(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    criterion = ["gini", "entropy", "squared_error"][seed % 3]
    n_rows, n_columns = rng.choice([400, 1500]), rng.choice([20, 45, 300])
    n_values = rng.choice(
        [[2], [1, 2, 3, 7], [2, 2, 2, 5, 8, 17, 32, 1000]][seed // 3 % 3], n_columns
    )
    X = (rng.random((n_rows, n_columns)) ** rng.choice([1, 6]) * n_values).astype(int) * -0.3
    X[-1, 0], X[-2, 1], X[-3:, 2] = np.nan, 99, 0.0  # Columns that change late, and both zeros.
    signal = X[:, 3:].clip(-3) @ rng.normal(size=n_columns - 3) + rng.normal(size=n_rows)
    y = signal.argsort().argsort() * rng.choice([2, 3, 9, 30]) // n_rows
    if criterion == "squared_error" and seed % 2:
        y = signal + 1e6
    settings = [
        {},
        {"min_weight_fraction_leaf": 0.01},
        {"max_leaf_nodes": 40},
        {"categorical_features": [2, 4]},
        {"pruning": "cost_complexity"},
        {"min_samples_leaf": 4},
    ][rng.integers(6)]
    weights = None
    if criterion != "entropy" and "min_samples_leaf" not in settings:
        weights = make_weights(rng, n_rows, rng.choice(["equal", "whole", "real"]))
    found = []
    monkeypatch.setattr(
        _growth, "code_columns", lambda *a: found.append(code_columns(*a)) or found[-1]
    )
    model = cart(criterion, random_state=0, **settings)
    counted = clone(model).fit(X, y, weights)
    assert found[0] is not None or n_values.max() > 8 or not job.uses_lanes()
    monkeypatch.setattr(_growth, "code_columns", lambda *_: None)
    assert_same_splits(counted, model.fit(X, y, weights))
    assert_allclose(counted.feature_importances_, model.feature_importances_, atol=1e-12)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_threads_share_out_counted_and_sorted_columns(criterion):
    rng = np.random.default_rng(0)
    X = rng.integers(0, rng.choice([2, 2, 5, 500], 50), (20_000, 50))
    y = (X[:, ::5] % 2 @ rng.normal(size=10) + rng.normal(size=len(X))).round()
    assert_same_tree(cart(criterion).fit(X, y), cart(criterion, n_jobs=3).fit(X, y))


@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_sorting_in_the_node_agrees_with_presorting(monkeypatch, criterion, container):
    model = cart(criterion, max_features=3, random_state=0)
    X, y = table(3000, model)
    models = []
    for presorts in (True, False):
        monkeypatch.setattr(_growth, "pays_to_presort", lambda *_, answer=presorts: answer)
        models.append(clone(model).fit(container(X), y))
    assert_same_splits(*models)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_table_too_large_for_one_frame_keeps_every_row_with_its_target(criterion):
    model = cart(criterion, max_depth=9)
    X, y = table(300_000, model)
    tree, leaves = model.fit(X, y).tree_, model.apply(X)
    counts = np.bincount(leaves, minlength=tree.node_count)
    assert_array_equal(counts, tree.n_node_samples * tree.is_leaf)
    assert_allclose(np.bincount(leaves, y)[leaves] / counts[leaves], tree.value[leaves, 0, -1])
    rows = leaves == leaves[0]
    parent = tree.parent[leaves[0]]
    rows = model.decision_path(X)[:, [parent]].toarray().ravel() > 0
    stump = cart(criterion, max_depth=1).fit(X[rows], y[rows]).tree_
    children = tree.first_child[parent] + np.arange(2)
    assert_allclose(
        tree.weight[children] @ tree.impurity[children], stump.weight[1:] @ stump.impurity[1:]
    )


@pytest.mark.parametrize("seed", range(40))
def test_bounds_on_blocks_keep_the_column_whose_peak_is_narrow(seed):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.choice([9, 35, 130, 515, 4100, 9000]) + rng.integers(4))
    X = rng.normal(size=(n_rows, 25))  # Noise, so that many columns come close.
    y = rng.permutation(n_rows) < max(2, n_rows * rng.choice([0.01, 0.1, 0.5]))
    left = np.arange(1, n_rows)[:, None]
    excess = y[X.argsort(axis=0)].cumsum(axis=0)[:-1] - left * y.mean()
    gain = (2 * excess**2 * n_rows / (left * (n_rows - left))).max()
    tree = cart("gini", max_depth=1).fit(X, y).tree_
    costs = tree.impurity * tree.n_node_samples
    assert_allclose(costs[0] - costs[1:].sum(), gain, rtol=1e-9)


def test_many_peaks_between_equal_values_do_not_hide_the_best_cut():
    rng = np.random.default_rng(0)
    X = rng.random((200, 300)) * (rng.random((200, 300)) < 0.6)
    y = np.sort(rng.normal(size=200))  # So each column's run of zeros is ordered by the target.
    model = cart("squared_error", max_depth=3)
    assert_same_splits(clone(model).fit(X, y), model.fit(sparse.csc_array(X), y))


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_threads_agree_on_more_outputs_than_fit_side_by_side(criterion):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 8))
    y = (X @ rng.normal(size=(8, 40)) > 0) * 1
    models = [cart(criterion, max_depth=5, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2)]
    assert_same_tree(*models)


def test_a_thousand_classes_store_only_those_present():
    X = np.random.default_rng(0).permutation(5000)[:, None]
    tree = cart("entropy").fit(X, X[:, 0] // 5).tree_
    assert tree.n_leaves == 1000
    assert len(tree.values) < 12_000
