"""ID3 and C4.5 against plain versions of their rules. `test_weka` has the recorded results."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris

from dtree_fast import C45Classifier, ID3Classifier, export_rules
from tests.oracles import id3
from tests.strategies import assert_same_splits, cases

labelled = cases(["entropy"], ["equal", "equal", "whole"], rows=(4, 60), outputs=[1])


@settings(max_examples=150)
@given(labelled, st.sampled_from(["gain", "gain_ratio"]), st.booleans(), st.sampled_from([0, 0.2]))
def test_id3_is_the_textbooks_recursion(case, criterion, intervals, min_gain):
    X, y = case.X, np.where(case.X[:, -1] > 1, case.X[:, -1] % 3, case.target * (case.target > 2))
    nominal = [0] if X.shape[1] > 1 else []
    model = ID3Classifier(
        criterion=criterion,
        min_gain=min_gain,
        numeric_split="intervals" if intervals else "binary",
        categorical_features=nominal or None,
    ).fit(X, y, case.weights)
    rows = np.repeat(np.arange(len(y)), case.weights.astype(int))
    expected = id3.leaves(X[rows], y[rows], nominal, criterion, intervals, min_gain)
    ends = model.apply(X[rows])
    assert sorted(np.flatnonzero(ends == end).tolist() for end in set(ends)) == sorted(expected)


def test_mdl_cuts_petal_length_into_three_intervals():
    X, y = load_iris(return_X_y=True)
    tree = ID3Classifier(numeric_split="intervals", max_depth=1).fit(X[:, [2]], y).tree_
    assert_allclose(tree.branches["key"], [2.45, 4.75, np.inf])


def test_id3_answers_a_value_without_a_branch_with_the_nodes_distribution():
    frame = pd.DataFrame({"a": list("xxxyyy"), "b": list("ppqpqr")})
    model = ID3Classifier().fit(frame, [0, 0, 1, 2, 2, 2])
    asked = pd.DataFrame({"a": ["x", "x", "x", "z"], "b": ["r", "new", None, "p"]})
    assert_allclose(model.predict_proba(asked), [[2 / 3, 1 / 3, 0]] * 3 + [[2 / 6, 1 / 6, 3 / 6]])


def test_id3_gives_missing_a_branch_that_new_levels_do_not_take():
    model = ID3Classifier().fit([["a"], ["b"], [None], [None]], [0, 0, 1, 1])
    assert_allclose(model.predict_proba([[None], ["c"]]), [[0, 1], [0.5, 0.5]])


@pytest.mark.parametrize("kind", [ID3Classifier, C45Classifier])
def test_multiway_trees_keep_the_size_limits(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (2000, 6))
    y = (X[:, :3].sum(axis=1) + rng.integers(0, 2, 2000)) % 5 > 1
    y ^= X[:, 0] == 0

    def tree(**limit):
        return kind(categorical_features=[0, 1, 2, 3], pruning=None, **limit).fit(X, y).tree_

    assert tree().n_leaves > 60
    assert tree(max_depth=2).max_depth == 2
    assert 17 <= tree(max_leaf_nodes=20).n_leaves <= 20
    sizes = tree(min_samples_leaf=40).n_node_samples
    assert 40 <= sizes[sizes > 0].min() < 200
    limited = tree(min_samples_split=300)
    assert limited.n_node_samples[~limited.is_leaf].min() >= 300


@given(labelled, st.sampled_from([1e-6, 1e9, 0.1]))
def test_c45_ignores_the_scale_of_a_column(case, scale):
    y = case.target > 0 if len(case.X) % 2 else np.nan_to_num(case.X[:, 0]) > 1
    plain, scaled = (C45Classifier().fit(case.X * s, y, case.weights) for s in (1, scale))
    probes = np.nan_to_num(case.X[::-1], nan=2)
    assert_allclose(plain.predict_proba(probes), scaled.predict_proba(probes * scale))


@pytest.mark.parametrize("kind", [ID3Classifier, C45Classifier])
@given(labelled)
def test_sparse_input_gives_the_dense_tree(kind, case):
    y = (np.nan_to_num(case.X[:, 0]) > 0) + (case.target > 2)
    dense = kind().fit(case.X, y, case.weights)
    assert_same_splits(dense, kind().fit(sparse.csr_array(case.X), y, case.weights))
    assert_allclose(dense.predict_proba(sparse.csr_array(case.X)), dense.predict_proba(case.X))


def test_weights_that_sum_to_one_count_as_rows():
    X, y = load_iris(return_X_y=True)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 150)
    model = C45Classifier().fit(X, y, weights / weights.sum())
    assert model.get_n_leaves() > 2
    assert_same_splits(model, C45Classifier().fit(X, y, weights / weights.mean()))


def test_c45_treats_a_boolean_as_the_two_levels_that_it_is():
    flag = np.arange(400) < 3
    for values in (flag, flag.astype(str)):
        model = C45Classifier(pruning=None).fit(pd.DataFrame({"flag": values}), flag)
        assert_array_equal(model.predict(pd.DataFrame({"flag": values})), flag)


def test_c45_makes_no_empty_leaves_for_a_column_of_very_many_levels():
    levels = pd.Categorical(np.repeat([3, 4], 2000), categories=range(500))
    model = C45Classifier().fit(pd.DataFrame({"x": levels}), np.repeat([0, 1], 2000))
    assert model.get_n_leaves() == 2
    assert_allclose(model.predict_proba(pd.DataFrame({"x": [4, 9]})), [[0, 1], [0.5, 0.5]])


@pytest.mark.parametrize("edge", [46.1, 46.7, -46.7, 0.3, 0.7, 12345.67, 3.0])
def test_c45_fitted_on_float32_sends_its_threshold_left_in_either_width(edge):
    values = np.round(edge + np.array([[-3], [-2], [-1], [0], [1.5], [2], [3], [4]]), 2)
    y = [0] * 4 + [1] * 4
    model = C45Classifier().fit(values.astype(np.float32), y)
    assert_array_equal(model.predict(values), y)
    assert_array_equal(model.predict(values.astype(np.float32)), y)
    assert f"<= {edge:.10g} THEN" in str(export_rules(model))
