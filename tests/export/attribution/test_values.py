"""The values are Shapley's: by brute force, by shap, and in closed form on chains."""

import _thread
import itertools
import pickle
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import dtree_fast as dt
from dtree_fast._data.schema import Schema
from dtree_fast._tree.records import BLEND, STOP
from dtree_fast._utils.progress import Progress
from dtree_fast.export.attribution import _shapley
from tests.export import zoo
from tests.oracles.shapley import brute_force, decision

pytestmark = zoo.quiet
FEW = ["age", "ratio", "colour", "city", "size"]


def close(actual, expected, tolerance=1e-12):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def by_slot(array, n_axes):
    return np.concatenate(array, -1) if isinstance(array, list) else array.reshape(*n_axes, -1)


def encoded(model, X):
    table = model._encode(X)
    return np.column_stack([table.column(j) for j in range(table.n_columns)])


def assert_adds_up(model, X, tolerance=1e-12):
    result, (n_rows, n_columns) = dt.contributions(model, X), X.shape
    totals = by_slot(result.values, (n_rows, n_columns)).sum(axis=1)
    expected = getattr(model, "predict_proba", model.predict)(X)
    close(totals + by_slot(result.base_values, [n_rows]), by_slot(expected, [n_rows]), tolerance)
    return result


def assert_is_shapley(model, X):
    result = assert_adds_up(model, X)
    values, base_values = by_slot(result.values, X.shape), by_slot(result.base_values, [len(X)])
    for row in range(len(X))[::4]:  # A lone row takes another way through the kernel.
        alone = dt.contributions(model, X[row : row + 1]).values
        close(by_slot(alone, (1, X.shape[1]))[0], values[row])
    for row, own, base in zip(encoded(model, X), values, base_values, strict=True):
        expected, means = zip(*(brute_force(t, row) for t in model._fitted_trees()), strict=True)
        close(own, np.mean(expected, axis=0))
        close(base, np.mean(means, axis=0))


def numbers(n_rows=600, n_columns=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)).round(2).astype(np.float32)
    return X, X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + rng.normal(size=n_rows) / 3


@pytest.mark.parametrize("name", zoo.MODELS)
def test_values_add_up_to_the_prediction(name):
    model = zoo.model(name)
    assert_adds_up(model, zoo.probes()[model.feature_names_in_])


@pytest.mark.parametrize("name", zoo.MODELS)
def test_every_kind_of_tree_agrees_with_brute_force(name):
    X, score = zoo.table(150, 0)
    y = score if name == "regression" else zoo.labels(score)
    if name == "two_classes":
        y = np.column_stack([y, zoo.labels(score**2, ("no", "yes"))])
    elif name == "two_values":
        y = np.column_stack([score, score**2])
    weights = np.random.default_rng(0).choice([0, 1, 2.5], len(X), p=[0.1, 0.6, 0.3])
    model = zoo.RECIPES[name]().fit(X[FEW], y, weights)
    assert_is_shapley(model, zoo.probes()[FEW].tail(37))


@pytest.mark.parametrize(
    ("name", "outcome"), [("empty_leaves", BLEND), ("id3", STOP)], ids=["blends", "stops"]
)
def test_rows_that_reach_no_single_leaf(name, outcome):
    X, score = zoo.table(120, 0, gaps=0)
    columns = ["city", "colour", "size"]
    model = zoo.RECIPES[name]().fit(X[columns], zoo.labels(score, ("no", "yes")))
    rows, tree = zoo.probes()[columns].tail(70), model.tree_
    assert any(decision(tree, 0, row)[1] == outcome for row in encoded(model, rows))
    assert_is_shapley(model, rows)


def test_rows_that_reach_an_empty_leaf():
    model = zoo.model("empty_leaves")
    rows = zoo.probes()[["city", "colour"]].drop_duplicates()
    assert (model.tree_.weight[model.apply(rows)] == 0).any()
    assert_is_shapley(model, rows)


def test_a_surrogate_takes_the_credit_where_it_decides():
    X = pd.DataFrame({"income": np.arange(20.0), "assets": [*range(19), 0]})
    model = dt.DecisionTreeRegressor(missing="surrogate").fit(X, 10.0 * (X["income"] >= 10))
    rows = pd.DataFrame({"income": [15, None, None], "assets": [2, 2, 15]})
    close(dt.contributions(model, rows).values, [[5, 0], [0, -5], [0, 5]])


def test_a_column_of_pooled_levels_stays_one_column():
    rng = np.random.default_rng(0)
    codes = np.minimum(rng.zipf(1.3, 1500), 300)
    X = pd.DataFrame({"shop": [f"s{code}" for code in codes], "age": rng.integers(0, 9, 1500)})
    model = dt.DecisionTreeRegressor(max_depth=4).fit(X, codes % 3 + X["age"] / 4)
    assert "rare" in dt.export_text(model)
    assert_is_shapley(model, pd.concat([X.head(40), pd.DataFrame({"shop": ["new"], "age": [3]})]))


@pytest.mark.parametrize(
    "model",
    [
        dt.DecisionTreeRegressor(criterion="absolute_error", max_depth=4),
        dt.DecisionTreeRegressor(monotonic_cst=[1, -1, 0, 0], max_depth=5),
        dt.DecisionTreeClassifier(monotonic_cst=[1, -1, 0, 0], max_depth=5),
    ],
    ids=["medians", "clipped means", "clipped shares"],
)
def test_a_root_that_is_not_the_mean_of_its_leaves(model):
    X, y = numbers(200, 4)
    assert_is_shapley(model.fit(X, y > 0 if hasattr(model, "predict_proba") else y), X[:9])


@pytest.mark.parametrize("n_classes", [0, 1, 2, 3, 60])
def test_shap_gives_the_same_values(n_classes):
    shap = pytest.importorskip("shap")
    X, y = numbers()
    model = dt.DecisionTreeClassifier() if n_classes else dt.DecisionTreeRegressor()
    model.fit(X, pd.qcut(y, n_classes, labels=False) if n_classes else y)
    explainer, result = shap.TreeExplainer(dt.to_sklearn(model)), dt.contributions(model, X[:70])
    close(result.values, explainer.shap_values(X[:70]).reshape(result.values.shape), 1e-10)
    close(result.base_values[0], np.squeeze(explainer.expected_value))


def chain_of_columns(depth):
    """A chain that tests a new column at each level, and answers 1 only at its far end."""
    nodes, splits, branches, values = (a.copy() for a in zoo.chain(depth)[0].tree_.records)
    splits["feature"], splits["threshold"] = np.arange(depth), 0.5
    splits["low"], splits["high"] = 0, 1
    nodes["first_value"], nodes["n_values"] = np.arange(len(nodes)), 1
    values = np.zeros(len(nodes), values.dtype)
    values["amount"][-1] = 1
    records = zoo.chain(depth)[0].tree_.records._make([nodes, splits, branches, values])
    return dt.DecisionTreeRegressor()._adopt(
        Schema(depth, {}), dt.Tree(records, depth, [1], False), {}
    )


def exact_value(covers, shares, player):
    """A column's value when one leaf answers 1, in rational numbers."""
    sums = [Fraction(1)]  # By the number of other columns that are known.
    for other, (cover, share) in enumerate(zip(covers, shares, strict=True)):
        if other != player:
            sums = [a * cover + b * share for a, b in zip([*sums, 0], [0, *sums], strict=True)]
    chance, total = Fraction(1, len(covers)), 0
    for size, amount in enumerate(sums):
        total += chance * amount
        chance *= Fraction(size + 1, max(len(covers) - 1 - size, 1))
    return float(total * (shares[player] - covers[player]))


@pytest.mark.parametrize("depth", [1, 2, 7, 84, 200])
def test_a_chain_of_different_columns_is_exact(depth):
    X = np.ones((2, depth))
    X[1, ::5] = 0
    values = assert_adds_up(chain_of_columns(depth), X).values
    covers = [Fraction(depth - level, depth + 1 - level) for level in range(depth)]
    for row, own in zip(X.astype(int).tolist(), values, strict=True):
        for player in {0, depth - 1}:
            close(own[player], exact_value(covers, row, player), 1e-14)


def test_very_deep_chains_lose_no_precision():
    assert_adds_up(
        chain_of_columns(3000), np.random.default_rng(0).random((6, 3000)) + 0.4995, 1e-11
    )
    model, X = zoo.chain(20_000)
    assert_adds_up(model, X[::1999])


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_rows_give_the_values_of_dense_ones(form):
    X, y = numbers(200, 60)
    X[abs(X) < 1] = 0
    model = dt.DecisionTreeClassifier(max_depth=4).fit(form(X), y > 0)
    ours, dense = dt.contributions(model, form(X)), dt.contributions(model, X)
    assert np.array_equal(ours.values, dense.values)
    pd.testing.assert_frame_equal(ours.reasons(), dense.reasons())


@pytest.mark.unsanitizable
def test_memory_follows_the_result():
    def peak(call):
        tracemalloc.start()
        try:
            return call(), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    X, y = numbers(20_000, 20)
    model = dt.DecisionTreeClassifier(max_depth=3).fit(X, y > 0)
    result, used = peak(lambda: dt.contributions(model, X))
    assert used < 1.2 * (result.values.nbytes + X.nbytes)
    words = sparse.random_array(
        (2000, 100_000), density=1e-4, format="csr", random_state=np.random.default_rng(0)
    )
    model.fit(words, y[:2000] > 0)
    assert peak(lambda: dt.contributions(model, words).reasons())[1] < 1e7  # Dense, 3.2 GB.


def test_threads_and_batches_change_no_bit():
    X, y = numbers(1500)
    model = dt.DecisionTreeRegressor().fit(X, y)
    whole = dt.contributions(model, X)
    assert np.array_equal(dt.contributions(model, X, n_jobs=3).values, whole.values)
    assert np.array_equal(dt.contributions(model, X[5:8]).values, whole.values[5:8])
    assert np.array_equal(pickle.loads(pickle.dumps(whole)).values, whole.values)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_the_work_early(n_jobs, monkeypatch):
    X, y = numbers(3200)
    model, shares, advance = dt.DecisionTreeRegressor().fit(X, y), [], Progress.advance
    calls = itertools.count(1)

    def interrupted(progress, share):
        shares.append(share)
        if next(calls) == 3:
            _thread.interrupt_main()  # Like a signal that another thread received.
        advance(progress, share)

    monkeypatch.setattr(_shapley, "_MOST_WORK", 1)
    monkeypatch.setattr(Progress, "advance", interrupted)
    with pytest.raises(KeyboardInterrupt):
        dt.contributions(model, X, n_jobs=n_jobs)
    assert 0 < sum(shares) < 0.9


def test_progress_is_shown_when_asked(capsys):
    X, y = numbers()
    model = dt.DecisionTreeRegressor().fit(X, y)
    dt.contributions(model, X)
    assert not capsys.readouterr().err
    dt.contributions(model, X, verbose=True)
    shown = capsys.readouterr().err
    assert "Explaining 100%" in shown
    assert "Fitting" not in shown


@pytest.mark.parametrize("kind", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_forest_agrees_with_brute_force(kind, n_classes):
    X, score = zoo.table(100, 0)
    estimator = getattr(dt, kind + ("Classifier" if n_classes else "Regressor"))
    y = pd.qcut(score, n_classes, labels=False) if n_classes else score
    model = estimator(n_estimators=3, random_state=0).fit(X[FEW], y)
    assert_is_shapley(model, zoo.probes()[FEW].tail(9))
