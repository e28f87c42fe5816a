"""A packed tree unpacks to the same bits, and a packed forest answers as its trees do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import ensemble

import dtree_fast as dt
from dtree_fast._core.tree.packed import PackedTree
from dtree_fast.estimators.forest._packed import restored, stored, unpack
from tests.models import mixed_table, new_rows

X, LABEL, AMOUNT = mixed_table()
X["shop"] = [f"s{k}" for k in np.random.default_rng(0).integers(0, 150, len(X))]
ROWS = new_rows().assign(shop=[None, *(f"s{k % 170}" for k in range(499))])
SETTINGS = {
    "plain": ("Classifier", LABEL, {}),
    "mixed leaves": ("Classifier", LABEL, {"criterion": "entropy", "min_samples_leaf": 9}),
    "subsets": ("Classifier", LABEL, {"categorical_split": "subset", "class_weight": "balanced"}),
    "surrogates": ("Classifier", LABEL, {"missing": "surrogate"}),
    "labels": ("Classifier", np.c_[AMOUNT > 6, AMOUNT // 2], {"max_leaf_nodes": 30}),
    "clipped": ("Classifier", AMOUNT > 6, {"monotonic_cst": {"age": -1}}),
    "means": ("Regressor", AMOUNT, {"categorical_split": "subset"}),
    "medians": ("Regressor", AMOUNT, {"criterion": "absolute_error", "ccp_alpha": 0.01}),
    "outputs": ("Regressor", np.c_[AMOUNT, -(AMOUNT**2)], {}),
    "one leaf": ("Regressor", np.ones(len(X)), {}),
}


def contents(tree):
    """Each node's bytes, and its records', wherever those stand in their arrays."""

    def fields(records):
        names = [n for n in records.dtype.names if n == "first_child" or "first" not in n]
        return [records[name].tobytes() for name in names]

    def owned(array, record, first, count):
        return array[record[first] :][: record[count]]

    for index, node in enumerate(tree.nodes):
        splits = owned(tree.splits, node, "first_split", "n_splits")
        yield fields(tree.nodes[[index]]), fields(splits)
        yield fields(owned(tree.values, node, "first_value", "n_values"))
        yield [fields(owned(tree.branches, s, "first_branch", "n_branches")) for s in splits]
    yield {name: array.tobytes() for name, array in tree.extras.items()}


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("name", SETTINGS)
def test_a_tree_unpacks_exactly(name, splitter):
    task, y, params = SETTINGS[name]
    model = getattr(dt, "DecisionTree" + task)(splitter=splitter, random_state=0, **params)
    packed = PackedTree(model.fit(X, y).tree_)
    for twin in packed, restored(stored(packed), model.schema_):
        assert list(contents(unpack(twin, model.schema_))) == list(contents(model.tree_))


def assert_answers_as_its_trees(model, rows):
    table, trees = model._encode(rows), list(model._fitted_trees())
    assert_array_equal(model.apply(rows).T, [tree.apply(table) for tree in trees])
    expected = sum(tree.answer_rows(table) for tree in trees) / len(trees)
    assert_array_equal(model._predictor().answer_rows(table), expected)


@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("name", SETTINGS)
def test_raw_tables(name, family):
    task, y, params = SETTINGS[name]
    model = getattr(dt, family + task)(5, random_state=0, **params).fit(X, y)
    assert_answers_as_its_trees(model, ROWS)
    assert_answers_as_its_trees(model, ROWS[:1])


@pytest.mark.parametrize("gaps", [0.0, 0.2])
def test_few_levels(gaps):
    model = dt.RandomForestRegressor(5, random_state=0).fit(X.drop(columns="shop"), AMOUNT)
    assert_answers_as_its_trees(model, new_rows(gaps))


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_form_of_numbers(dtype, gaps, missing):
    rng = np.random.default_rng(0)
    dense = (rng.normal(size=(9000, 30)) * (rng.random((9000, 30)) < 0.3)).astype(dtype)
    y = dense[:300].sum(axis=1) > 0
    dense[rng.random(dense.shape) < gaps] = np.nan
    model = dt.RandomForestClassifier(8, missing=missing, n_jobs=2).fit(dense[:300], y)
    expected = model.predict_proba(dense)
    for form in np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_array, pd.DataFrame:
        assert_answers_as_its_trees(model, form(dense))
        assert_array_equal(model.predict_proba(form(dense)), expected)
    assert_array_equal(model.predict_proba(dense[::-2]), expected[::-2])
    assert_answers_as_its_trees(model, sparse.csr_array((3, 30)))


def test_huge_targets_do_not_overflow():
    model = dt.RandomForestRegressor(40, oob_score=lambda *_: 0, random_state=0)
    model.fit([[0], [1]] * 20, [1.5e308, -1.5e308] * 20)
    assert model.predict([[0]]) == pytest.approx(1.5e308)
    assert model.oob_prediction_[:2] == pytest.approx([1.5e308, -1.5e308])


@pytest.mark.parametrize("name", ["RandomForestClassifier", "RandomForestRegressor"])
def test_a_forest_takes_half_of_scikit_learns_bytes(name):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 5))
    y = rows[:, 0] + rng.normal(size=2000)
    y = y > 0 if "Classifier" in name else y
    ours, theirs = (getattr(module, name)(4).fit(rows, y) for module in (dt, ensemble))
    in_memory = sum(member.packed.nbytes for member in ours._members.members)
    assert max(in_memory, len(pickle.dumps(ours))) < len(pickle.dumps(theirs)) / 2
