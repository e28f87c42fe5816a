import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import dtree_fast
from dtree_fast import DecisionTreeClassifier, DecisionTreeRegressor
from dtree_fast._fit import lookahead


def objective(model):
    tree = model.tree_
    errors = tree.errors if tree.is_classifier and tree.n_outputs == 1 else 0
    return (tree.weight * tree.impurity + errors)[tree.is_leaf].sum()


def least_objective(X, y, depth, classifies):
    """By trying every tree."""
    if classifies:
        counts = np.bincount(y)
        best = 2 * len(y) - (counts**2).sum() / len(y) - counts.max()
    else:
        best = len(y) * y.var()
    for column in X.T if depth else ():
        for value in np.unique(column)[:-1]:
            sides = column <= value, column > value
            best = min(best, sum(least_objective(X[s], y[s], depth - 1, classifies) for s in sides))
    return best


def messy_table(n_rows=500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    X["kind"] = rng.choice(list("uvwx"), n_rows)
    X["shop"] = [f"shop {number}" for number in rng.integers(0, 30, n_rows)]
    y = X.a * X.b + 0.4 * X.c + X.kind.isin(["u", "w"]) * np.sign(X.d) + rng.normal(0, 0.3, n_rows)
    return X.mask(rng.random(X.shape) < 0.05), y, rng.random(n_rows) * (rng.random(n_rows) < 0.9)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_it_closes_most_of_the_gap_to_exhaustive_search(kind):
    classifies, costs = kind is DecisionTreeClassifier, []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X = rng.integers(0, 5, (30, 3))
        y = rng.integers(0, 3, 30) if classifies else rng.normal(size=30)
        found = [objective(kind(max_depth=2, splitter=s).fit(X, y)) for s in ("lookahead", "best")]
        costs.append([least_objective(X, y, 2, classifies), *found])
    assert (np.diff(costs, axis=1) > -1e-9).all()
    least, searched, greedy = np.sum(costs, axis=0)
    assert greedy - searched > 0.85 * (greedy - least) > 0


@pytest.mark.parametrize("limit", [{"max_depth": 2}, {"max_leaf_nodes": 4}])
@pytest.mark.parametrize("form", ["numbers", "bits", "text"])
@pytest.mark.parametrize("seed", range(3))
def test_it_learns_xor_among_noise(limit, form, seed):
    X = np.random.default_rng(seed).normal(size=(2000, 30))
    y = (X[:, 7] > 0) ^ (X[:, 19] > 0)
    X = {"numbers": X, "bits": X > 0, "text": np.where(X > 0, "yes", "no")}[form]
    model = DecisionTreeClassifier(splitter="lookahead", **limit).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.98


@pytest.mark.parametrize("limit", [{"max_depth": 3}, {"max_leaf_nodes": 7}])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(criterion="entropy", class_weight="balanced"),
        DecisionTreeClassifier(missing="surrogate", min_samples_leaf=30),
        DecisionTreeClassifier(monotonic_cst={"c": 1}, categorical_split="one_vs_rest"),
        DecisionTreeRegressor(min_weight_fraction_leaf=0.08),
        DecisionTreeRegressor(monotonic_cst={"c": 1, "a": -1}),
        *(DecisionTreeRegressor(criterion=c) for c in ("absolute_error", "poisson", "gamma")),
    ],
    ids=str,
)
def test_it_beats_the_greedy_tree_within_the_same_limits(model, limit, monkeypatch):
    monkeypatch.setattr(lookahead, "_LEAST_STANDARD_ERRORS", 0)  # Keep small gains too.
    X, y, weights = messy_table()
    y = y > 0 if isinstance(model, DecisionTreeClassifier) else y - y.min() + 1
    greedy = clone(model).set_params(**limit).fit(X, y, weights)
    searched = clone(greedy).set_params(splitter="lookahead").fit(X, y, weights)
    tree = searched.tree_
    assert objective(searched) < objective(greedy)
    assert tree.n_leaves <= limit.get("max_leaf_nodes", 8)
    assert tree.max_depth <= limit.get("max_depth", 6)
    assert tree.n_node_samples.min() >= model.min_samples_leaf
    assert tree.weight.min() >= model.min_weight_fraction_leaf * weights.sum()
    reached = np.bincount(searched.apply(X), weights > 0, tree.node_count)
    assert np.array_equal(reached[tree.is_leaf], tree.n_node_samples[tree.is_leaf])
    if model.monotonic_cst:
        answers = getattr(searched, "predict_proba", searched.predict)
        curves = [answers(X.assign(c=c)).reshape(len(X), -1)[:, -1] for c in np.linspace(-2, 2, 20)]
        assert (np.diff(curves, axis=0) >= 0).all()


def test_a_gain_in_squared_error_is_kept_only_if_it_stands_out_from_chance(monkeypatch):
    X, y, weights = messy_table()
    params = {"max_leaf_nodes": 7, "monotonic_cst": {"c": 1, "a": -1}}
    greedy = DecisionTreeRegressor(**params).fit(X, y, weights).predict(X)
    model = DecisionTreeRegressor(splitter="lookahead", **params)
    assert np.array_equal(model.fit(X, y, weights).predict(X), greedy)
    monkeypatch.setattr(lookahead, "_LEAST_STANDARD_ERRORS", 0)
    gains = weights * ((greedy - y) ** 2 - (model.fit(X, y, weights).predict(X) - y) ** 2)
    assert 0 < gains[weights > 0].mean() < 0.7 * gains[weights > 0].sem()


def test_it_lowers_the_cost_of_errors():
    X, y, _ = messy_table()
    y, costs = y > 1, []
    for splitter in "best", "lookahead":
        model = DecisionTreeClassifier(splitter=splitter, max_depth=3, loss={(True, False): 5})
        costs.append(((model.fit(X, y).predict(X) != y) * np.where(y, 5, 1)).sum())
        assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean())
    assert costs[1] < costs[0]


def test_a_sample_of_a_large_table_gives_one_tree_for_any_threads(monkeypatch):
    monkeypatch.setattr(lookahead, "_SEARCHED_ROWS", 2000)
    X, y, weights = messy_table(12_000)
    model = DecisionTreeRegressor(max_depth=3, min_samples_leaf=400)
    greedy = objective(model.fit(X, y, weights))
    one, two = (
        clone(model).set_params(splitter="lookahead", n_jobs=n).fit(X, y, weights) for n in (1, 2)
    )
    assert objective(one) < greedy
    assert one.tree_.n_node_samples[0] == np.count_nonzero(weights)
    assert dtree_fast.export_text(one) == dtree_fast.export_text(two)


def test_sparse_tables_and_several_outputs(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6)) * (rng.random((400, 6)) < 0.6)
    y = np.column_stack([(X[:, 0] > 0) ^ (X[:, 1] > 0), X[:, 2] + X[:, 3] > 0]).astype(int)
    for kind in DecisionTreeClassifier, DecisionTreeRegressor:
        model = kind(splitter="lookahead", max_depth=3)
        dense = objective(model.fit(X, y))
        assert dense < objective(kind(max_depth=3).fit(X, y))
        assert objective(model.fit(sparse.csc_array(X), y)) == pytest.approx(dense)
    monkeypatch.setattr(lookahead, "_MAX_DENSE_CELLS", 0)
    assert objective(model.fit(sparse.csc_array(X), y)) < objective(kind(max_depth=3).fit(X, y))


def test_the_result_is_an_ordinary_tree(tmp_path):
    X, y, _ = messy_table()
    model = DecisionTreeClassifier(splitter="lookahead", max_depth=4, pruning="cost_complexity")
    labels = model.fit(X, y > 0).predict(X)
    dtree_fast.save(model, tmp_path / "model.dtree")
    assert np.array_equal(dtree_fast.load(tmp_path / "model.dtree").predict(X), labels)
    assert np.array_equal(dtree_fast.to_sklearn(model).predict(X), labels)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "needs max_depth of at most 6 or max_leaf_nodes of at most 64"),
        ({"max_depth": 7, "max_leaf_nodes": 65}, "at most 6"),
        ({"max_depth": 2, "max_features": 1}, "max_features must be None"),
    ],
)
def test_it_refuses_a_search_without_bounds(params, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeClassifier(splitter="lookahead", **params).fit([[0, 1], [1, 0]], [0, 1])
