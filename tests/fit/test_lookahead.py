import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import dtree_fast
from dtree_fast import DecisionTreeClassifier, DecisionTreeRegressor
from dtree_fast._fit.lookahead import features, planning, verdict
from dtree_fast._fit.plan import Plan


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


def keep_small_gains(monkeypatch):
    monkeypatch.setattr(verdict, "_FEWEST_TESTED_ROWS", np.inf)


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
    keep_small_gains(monkeypatch)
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


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
def test_a_gain_is_kept_only_if_it_stands_out_from_chance(criterion, monkeypatch):
    def row_losses(splitter):
        model = kind(criterion=criterion, splitter=splitter, max_depth=3).fit(X, y, weights)
        if criterion == "gini":
            return 2 * (model.predict_proba(X)[:, 1] - y) ** 2 + (model.predict(X) != y)
        return np.abs(model.predict(X) - y) ** (2 if criterion == "squared_error" else 1)

    kind = DecisionTreeClassifier if criterion == "gini" else DecisionTreeRegressor
    verdicts = set()
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, weights = rng.normal(size=(400, 5)), rng.uniform(0.5, 1, 400)
        y = X[:, 0] + X[:, 1] * X[:, 2] * (seed % 2) + rng.normal(size=400)
        y = y > 0 if criterion == "gini" else y
        greedy, kept = row_losses("best"), row_losses("lookahead")
        with monkeypatch.context() as patch:
            keep_small_gains(patch)
            searched = row_losses("lookahead")
        if not np.array_equal(searched, greedy):
            gains = weights * (greedy - searched)
            stands_out = gains.mean() > 550 / 400 * gains.std() / np.sqrt(400)
            assert np.array_equal(kept, searched if stands_out else greedy)
            verdicts.add(stands_out)
    assert verdicts == {False, True}


@pytest.mark.parametrize(
    "params",
    [
        {"criterion": "entropy", "min_samples_leaf": 25},
        {"min_weight_fraction_leaf": 0.06, "min_samples_split": 150},
        {"min_impurity_decrease": 0.004, "categorical_split": "one_vs_rest"},
        {"monotonic_cst": {"c": 1, "a": -1}, "forced_splits": {"column": "c", "at": 0}},
    ],
    ids=str,
)
@pytest.mark.parametrize("classifies", [True, False])
def test_the_splitter_accepts_every_split_that_the_search_plans(params, classifies, monkeypatch):
    faults, instead = [], Plan.instead

    def note_fault(plan, fault, n_rows):
        other = instead(plan, fault, n_rows)
        faults.extend([fault] * (other is None))
        return other

    monkeypatch.setattr(Plan, "instead", note_fault)
    keep_small_gains(monkeypatch)
    X, y, weights = messy_table(1500)
    model = DecisionTreeClassifier(**params, max_depth=4)
    if not classifies:
        model = DecisionTreeRegressor(**params | {"criterion": "squared_error"}, max_depth=4)
    y = y > 0 if classifies else y
    greedy = objective(model.fit(X, y, weights))
    assert objective(model.set_params(splitter="lookahead").fit(X, y, weights)) < greedy
    assert faults == []


def test_it_learns_xor_of_gaps_and_a_level():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 5)), columns=list("abcde"))
    X["b"], X["kind"] = X.b.mask(rng.random(2000) < 0.5), rng.choice(list("uv"), 2000)
    y = X.b.isna() ^ (X.kind == "u")
    assert DecisionTreeClassifier(splitter="lookahead", max_depth=2).fit(X, y).score(X, y) == 1


def test_thresholds_stay_fine_among_many_columns():
    X = np.random.default_rng(0).normal(size=(3000, 200))
    y = (X[:, 7] > 0.2) ^ (X[:, 150] > -0.1)
    assert DecisionTreeClassifier(splitter="lookahead", max_depth=2).fit(X, y).score(X, y) > 0.98


def test_it_learns_xor_among_a_thousand_bits():
    X = np.random.default_rng(0).random((2000, 1000)) < 0.5
    y = X[:, 70] ^ X[:, 900]
    assert DecisionTreeClassifier(splitter="lookahead", max_depth=2).fit(X, y).score(X, y) == 1


def test_one_vs_rest_sets_one_level_apart():
    X, y, _ = messy_table(2000)
    model = DecisionTreeClassifier(max_depth=4, categorical_split="one_vs_rest")
    X = X.dropna()
    y = y[X.index] + X.shop.isin(["shop 3"]) * 3 > 0
    greedy = objective(model.fit(X, y))
    assert objective(model.set_params(splitter="lookahead").fit(X, y)) < greedy
    splits, branches = model.tree_.splits, model.tree_.branches
    by_levels = splits[splits["n_branches"] > 0]
    assert len(by_levels) > 0
    for split in by_levels:
        assert 1 in np.bincount(branches["child"][split["first_branch"] :][: split["n_branches"]])


def test_one_vs_rest_holds_where_two_levels_would_gain_more():
    X = np.random.default_rng(0).integers(0, 4, (2000, 3))
    model = DecisionTreeClassifier(
        splitter="lookahead",
        max_depth=2,
        categorical_features=[0, 1, 2],
        categorical_split="one_vs_rest",
    )
    tree = model.fit(X, (X[:, 0] < 2) ^ (X[:, 1] < 2)).tree_
    assert 1 in np.bincount(tree.branches["child"][: tree.splits["n_branches"][0]])


@pytest.mark.parametrize("n_levels", [4, 6])
@pytest.mark.parametrize("seed", range(4))
def test_it_learns_xor_of_groups_of_levels_among_many_columns(n_levels, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, n_levels, (2000, 200))
    y = (rng.permutation(n_levels)[X[:, 70]] + rng.permutation(n_levels)[X[:, 150]]) % 2
    model = DecisionTreeClassifier(
        splitter="lookahead", max_depth=2, categorical_features=list(range(200))
    )
    assert model.fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("n_rows", [2048, 4096])
def test_it_sees_columns_that_repeat_in_a_cycle(n_rows):
    X = np.random.default_rng(0).integers(0, 2, (n_rows, 60))
    X[:, 40], X[:, 50] = np.resize([1, 0], n_rows), np.resize([1, 1, 0, 0], n_rows)
    y = X[:, 40] ^ X[:, 50]
    assert DecisionTreeClassifier(splitter="lookahead", max_depth=2).fit(X, y).score(X, y) == 1


def test_it_keeps_the_greedy_split_of_a_rare_value():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 2, (16_000, 40)), np.ones(16_000)])
    X[5001:5009, -1] = 0  # Too few to be in the sample that places the bins.
    y = np.where(X[:, -1], X[:, 2] != X[:, 5], 2)
    model = DecisionTreeClassifier(splitter="lookahead", max_leaf_nodes=5, class_weight="balanced")
    assert model.fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("scale", [None, 1.0, 2.0**700])
def test_with_surrogates_it_is_never_worse_than_the_greedy_tree(scale):
    kind = DecisionTreeRegressor if scale else DecisionTreeClassifier
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(80, 4))
        y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=80)
        X[rng.random(X.shape) < 0.3], costs = np.nan, []
        for splitter in "best", "lookahead":
            model = kind(splitter=splitter, max_depth=3, missing="surrogate")
            if scale:
                costs.append(((model.fit(X, y * scale).predict(X) / scale - y) ** 2).sum())
            else:
                costs.append(objective(model.fit(X, y > 0)))
        assert costs[1] <= costs[0] + 1e-9


def test_the_target_of_a_row_without_weight_changes_nothing():
    X = np.random.default_rng(0).normal(size=(1000, 5))
    y, weights = 1.0 * ((X[:, 0] > 0) ^ (X[:, 1] > 0)), np.ones(1000)
    y[0], weights[0] = 1e300, 0
    model = DecisionTreeRegressor(splitter="lookahead", max_depth=2).fit(X, y, weights)
    assert model.score(X[1:], y[1:]) > 0.9


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_a_forced_split_of_equal_targets(kind):
    model = kind(splitter="lookahead", max_depth=3, forced_splits={"column": 0, "at": 4})
    assert model.fit(np.arange(10)[:, None], np.zeros(10)).get_n_leaves() == 2


def test_more_classes_than_a_small_tree_can_predict():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 6))
    y = np.where(rng.random(4000) < 0.2, rng.integers(2, 300, 4000), (X[:, 1] > 0) ^ (X[:, 4] > 0))
    assert DecisionTreeClassifier(splitter="lookahead", max_depth=2).fit(X, y).score(X, y) > 0.77


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_the_scale_of_targets_and_weights_changes_no_split(scale):
    X, y, weights = messy_table(1500)
    model = DecisionTreeRegressor(max_depth=4)
    greedy = model.fit(X, y, weights).apply(X)
    leaves = model.set_params(splitter="lookahead").fit(X, y, weights).apply(X)
    assert not np.array_equal(leaves, greedy)
    assert np.array_equal(model.fit(X, y * scale, weights).apply(X), leaves)
    assert np.array_equal(model.fit(X, y, weights * scale).apply(X), leaves)


def test_it_lowers_the_cost_of_errors():
    X, y, _ = messy_table()
    y, costs = y > 1, []
    for splitter in "best", "lookahead":
        model = DecisionTreeClassifier(splitter=splitter, max_depth=3, loss={(True, False): 5})
        costs.append(((model.fit(X, y).predict(X) != y) * np.where(y, 5, 1)).sum())
        assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean())
    assert costs[1] < costs[0]


def test_a_sample_of_a_large_table_gives_one_tree_for_any_threads(monkeypatch):
    monkeypatch.setattr(planning, "_SEARCHED_ROWS", 2000)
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
    monkeypatch.setattr(features, "_DENSE_CELLS", 0)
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
