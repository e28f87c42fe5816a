"""Every split that CART makes is a best one, by brute force."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import mean_gamma_deviance

from tests.oracles.splitter import Problem, assert_every_split_is_best, rows_by_node
from tests.strategies import CRITERIA, cart, cases, make_targets

limits = st.sampled_from([(1, 0.0), (1, 0.0), (3, 0.0), (1, 0.2), (2, 0.1)])
policies = st.sampled_from(["learn", "learn", "surrogate"])


def check(case, limit=(1, 0.0), container=np.asarray, nominal=(), **parameters):
    model = cart(
        case.criterion,
        min_samples_leaf=limit[0],
        min_weight_fraction_leaf=limit[1],
        categorical_features=list(nominal) or None,
        **parameters,
    )
    model.fit(container(case.X), case.target, sample_weight=case.weights)
    problem = Problem(
        *(case.X, case.y, case.weights, case.criterion, nominal),
        one_vs_rest=model.categorical_split == "one_vs_rest",
        surrogate=model.missing == "surrogate",
        min_rows=limit[0],
        min_weight=limit[1] * case.weights.sum(),
    )
    assert_every_split_is_best(model, problem)


@settings(max_examples=250)
@given(cases(), limits, policies, st.sampled_from([np.asarray, sparse.csr_array, sparse.csc_array]))
def test_thresholds_are_best(case, limit, missing, container):
    check(case, limit, container, missing=missing)


@settings(max_examples=20)
@given(cases(["gini", "entropy", "squared_error"], ["equal", "real"], (60, 120)), limits)
def test_thresholds_are_best_where_blocks_of_rows_are_skipped(case, limit):
    check(case, limit, max_depth=2)


@settings(max_examples=200)
@given(
    cases(["gini", "entropy", "squared_error"], rows=(16, 24), values=(2, 4, 7), outputs=(1,)),
    limits,
)
def test_thresholds_are_best_in_columns_that_are_counted(case, limit):
    filler = np.zeros((len(case.X), 8))  # Only a table with many such columns counts them.
    check(replace(case, X=np.hstack([case.X, filler])), limit)


@settings(max_examples=150)
@given(cases(values=(2, 4, 6)), limits, policies, st.sampled_from(["subset", "one_vs_rest"]))
def test_sets_of_levels_are_best(case, limit, missing, kind):
    check(case, limit, nominal=(0,), missing=missing, categorical_split=kind)


@settings(max_examples=300)
@given(cases(["gini", "squared_error", "poisson"], ["equal", "whole"], outputs=(1,)), st.data())
def test_a_constrained_root_is_the_best_allowed_split_with_or_without_gaps(case, data):
    signs = tuple(data.draw(st.sampled_from([-1, 0, 1])) for _ in case.X.T)
    y = case.y % 2 if case.criterion == "gini" else case.y
    model = cart(case.criterion, max_depth=1, monotonic_cst=signs)
    model.fit(case.X, y[:, 0], case.weights)
    problem = Problem(case.X, y, case.weights, case.criterion, signs=signs)
    rows, *children = rows_by_node(model, case.X, np.flatnonzero(case.weights))
    gains = [problem.gain(*sides) for _, *sides in problem.splits(rows)]
    assert not children or problem.keeps_order(model.tree_.feature[0], *children)
    assert float(max(gains, default=0) - (problem.gain(*children) if children else 0)) < 1e-11


@pytest.mark.parametrize("criterion", ["gini", "absolute_error"])
def test_twelve_levels_are_enumerated(criterion):
    rng = np.random.default_rng(1)
    X, y = (np.arange(30.0) % 12)[:, None], rng.integers(0, 4, (30, 1))
    model = cart(criterion, max_depth=1, categorical_features="all").fit(X, y[:, 0])
    assert_every_split_is_best(model, Problem(X, y, np.ones(30), criterion, (0,)))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_thousands_of_levels_are_sorted_into_their_two_kinds(criterion):
    rng = np.random.default_rng(2)
    levels = np.repeat(np.arange(5000), 4)
    kind = rng.integers(0, 2, 5000)[levels]
    y = 3 * kind + rng.integers(0, 3, len(levels))
    y = np.column_stack([y, 1 + kind]) if criterion in ("squared_error", "poisson") else y
    y = y + 10 * kind + 1 if criterion in ("absolute_error", "gamma") else y
    model = cart(criterion, max_depth=1, categorical_features="all", categorical_split="subset")
    model.fit(levels[:, None], y)
    problem = Problem(levels[:, None], y.reshape(len(y), -1), np.ones(len(y)), criterion)
    _, left, right = rows_by_node(model, levels[:, None], np.arange(len(y)))
    planted = problem.gain(np.flatnonzero(kind), np.flatnonzero(1 - kind))
    assert float(problem.gain(left, right) / planted) > 1 - 1e-9


@given(cases(["gini", "squared_error"], ["equal", "whole"]))
def test_ties_go_to_the_widest_gap_and_then_the_first_column(case):
    X = np.nan_to_num(case.X)
    model = cart(case.criterion).fit(X, case.target, sample_weight=case.weights)
    problem, tree = Problem(X, case.y, case.weights, case.criterion), model.tree_
    distinct = [np.unique(column[case.weights > 0]) for column in X.T]
    for node, rows in enumerate(rows_by_node(model, X, np.flatnonzero(case.weights))):
        if tree.is_leaf[node]:
            continue
        splits = [(float(problem.gain(*sides)), j, *sides) for j, *sides in problem.splits(rows)]
        least = max(split[0] for split in splits) - 1e-12 * float(problem.cost(rows))
        tied = []
        for gain, column, left, right in splits:
            low, high = X[left, column].max(), X[right, column].min()
            gap = np.ptp(np.searchsorted(distinct[column], [low, high])) / len(distinct[column])
            tied += [(-gap, column, (low + high) / 2)] * (gain >= least)
        assert (tree.feature[node], tree.threshold[node]) == min(tied)[1:]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
def test_a_drawn_column_gets_its_best_threshold(criterion, container):
    rng = np.random.default_rng(3)
    X = rng.integers(-3, 9, (30, 400)) * (rng.random((30, 400)) < 0.4) * 1.0
    y = make_targets(rng, (30, 1), criterion)
    model = cart(criterion, max_features=1, random_state=0).fit(container(X), y[:, 0])
    tree, members = model.tree_, rows_by_node(model, X, np.arange(30))
    for node in np.flatnonzero(~tree.is_leaf):
        problem = Problem(X[:, [tree.feature[node]]], y, np.ones(30), criterion)
        best = max(problem.gain(*sides) for _, *sides in problem.splits(members[node]))
        children = members[tree.children_left[node]], members[tree.children_right[node]]
        assert float(best - problem.gain(*children)) < 1e-11


def test_gamma_needs_positive_targets():
    with pytest.raises(ValueError, match=r"y holds 0\.0, but criterion='gamma' needs positive"):
        cart("gamma").fit([[0], [1]], [0, 1])


def test_gamma_is_pruned_by_its_own_deviance_at_any_scale():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 3))
    y = rng.gamma(2, np.where(X[:, 0] > 0.5, 1, 1000) * np.where(X[:, 1] > 0.5, 1, 3))
    models = [cart("gamma", pruning="cost_complexity").fit(X, y * unit) for unit in (1, 1e-200)]
    assert [model.get_n_leaves() for model in models] == [4, 4]
    tree, deviance = models[0].tree_, mean_gamma_deviance(y, models[0].predict(X))
    assert (tree.weight * tree.impurity)[tree.is_leaf].sum() == pytest.approx(deviance * 1000)
