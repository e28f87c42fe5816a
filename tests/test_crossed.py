"""Estimator × input kind × weights × missing policy × pruner × export × threads.

DTREE_FAST_CROSSED_ROUNDS lengthens the run.
"""

import os
import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import PredefinedSplit

import dtree_fast as dt
from dtree_fast import pruning
from tests.export.sql.databases import sqlite
from tests.models import answers
from tests.oracles.rules import share_of
from tests.strategies import CRITERIA, assert_same_splits, assert_same_tree, cart, make_weights

ROUNDS = int(os.environ.get("DTREE_FAST_CROSSED_ROUNDS", "48"))
TOWNS = np.array(["Lima", "O'Fallon", "Oslo", "Pune", "Quito", "北京", "東京"], object)
SIZES = ["S", "M", "L", "XL"]
NOMINAL = [2, 3]


def pick(rng, *options):
    return options[rng.integers(len(options))]


def coded_table(rng, n_rows, gaps, n_towns):
    """Columns: a real number, a count, two nominal codes and an ordinal one. And a score."""
    hidden = rng.normal(size=(n_rows, 1))
    shares = np.clip((hidden + rng.normal(size=(n_rows, 5))) / 5 + 0.5, 0, 0.999)
    X = np.floor(shares * [4096, 9, n_towns, 3, len(SIZES)]) / [64, 1, 1, 1, 1] - [32, 4, 0, 0, 0]
    score = np.sin(7 * shares) @ rng.uniform(0, 2, 5) + rng.normal(size=n_rows) / 2
    X[rng.random(X.shape) < gaps] = np.nan
    return X, score


def as_frame(X):
    def spelled(codes, names):
        return pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), names)

    return pd.DataFrame(
        {
            "ratio": X[:, 0],
            "order": pd.array(X[:, 1], "Int64"),
            "town": spelled(X[:, 2], TOWNS).astype(object),
            "等级": spelled(X[:, 3], ["a", "b", "c"]).reorder_categories(["c", "a", "b"]),
            "size": spelled(X[:, 4], SIZES).as_ordered(),
        }
    )


def as_polars(X):
    frame = pl.from_pandas(as_frame(X).astype({"size": object}))
    return frame.with_columns(pl.Series("size", X[:, 4], nan_to_null=True))


def as_objects(X):
    return as_frame(X).assign(size=X[:, 4]).to_numpy(object)


NAMED = [as_frame, as_polars, lambda X: pa.Table.from_pandas(as_frame(X))]
UNNAMED = [as_objects, lambda X: as_objects(X).tolist()]
CODED = [np.ndarray.tolist, lambda X: np.asfortranarray(X, ">f4")]
SPARSE = [sparse.csr_array, sparse.csc_matrix, sparse.coo_array]


def any_estimator(rng):
    limits = pick(rng, {}, {}, {"max_depth": 3}, {"max_leaf_nodes": 9}, {"min_samples_leaf": 4})
    family = pick(rng, "cart", "cart", "id3", "c45")
    if family == "c45":
        return dt.C45Classifier(min_branch_weight=pick(rng, 1, 2, 5), **limits)
    if family == "id3":
        return dt.ID3Classifier(
            criterion=pick(rng, "gain", "gain_ratio"),
            numeric_split=pick(rng, "binary", "intervals"),
            missing=pick(rng, "branch", "blend"),
            **limits,
        )
    return cart(
        pick(rng, *CRITERIA),
        missing=pick(rng, "learn", "surrogate"),
        categorical_split=pick(rng, "subset", "one_vs_rest"),
        random_state=0,
        **limits,
        **pick(rng, {}, {}, {}, {"max_features": 2}, {"splitter": "random"}),
    )


def any_pruner(rng, model):
    pruners = [
        None,
        pruning.CostComplexity(alpha=0.004, cost=pick(rng, "error", "impurity")),
        pruning.CostComplexity(cv=3, rule=pick(rng, "min", "1se")),
        pruning.ReducedError(),
    ]
    if is_classifier(model):
        pruners += [pruning.EntropyLoss(2.1), pruning.Pessimistic(), pruning.MinimumError()]
        pruners += [pruning.ErrorBased(), pruning.ErrorBased(raising=False)]
    return pick(rng, *pruners)


@dataclass
class Crossing:
    rng: np.random.Generator
    model: Any
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    new: np.ndarray  # With gaps, and a town that the model never saw.

    def fit(self, convert=as_frame, **parameters):
        return clone(self.model).set_params(**parameters).fit(convert(self.X), self.y, self.weights)


def crossing(seed, sizes=(8, 60, 200, 200), weights=("equal", "whole", "real", "uneven")):
    rng = np.random.default_rng(seed)
    model, n_rows = any_estimator(rng), pick(rng, *sizes)
    model.set_params(pruning=any_pruner(rng, model))
    X, score = coded_table(rng, n_rows, pick(rng, 0, 0.05, 0.3), len(TOWNS) - 1)
    X[0] = np.nan_to_num(X[0])  # Every column has a value to tell its kind by.
    y = np.abs(score)
    if is_classifier(model):
        y = np.array(["低", "mid", "high"])[np.digitize(score, pick(rng, [0], [-1, 1]))]
    new = np.vstack([X[:10], coded_table(rng, 30, 0.2, len(TOWNS))[0]])
    return Crossing(rng, model, X, y, make_weights(rng, n_rows, pick(rng, *weights)), new)


def assert_predicts(model, X, predicted):
    """Labels may differ only where two classes are equally likely but for rounding."""
    if not is_classifier(model):
        return assert_allclose(predicted, model.predict(X), rtol=1e-12)
    shares = model.predict_proba(X)
    chosen = shares[np.arange(len(shares)), np.searchsorted(model.classes_, predicted)]
    return assert_allclose(chosen, shares.max(axis=1), rtol=1e-9)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_every_kind_of_input_gives_the_model_of_the_coded_array(seed):
    case = crossing(seed)
    plain = case.fit(np.asarray, categorical_features=NOMINAL)
    expected = answers(plain, case.new)
    for forms, kinds in [(NAMED, "auto"), (UNNAMED, "auto"), (CODED, NOMINAL)]:
        model = case.fit(pick(case.rng, *forms), categorical_features=kinds)
        assert_array_equal(model.tree_.feature, plain.tree_.feature)
        assert_allclose(model.tree_.weight, plain.tree_.weight, rtol=1e-9)
        if forms is not NAMED:
            assert_allclose(answers(model, pick(case.rng, *forms)(case.new)), expected, rtol=1e-9)
    model = case.fit(as_frame)
    shuffled = as_frame(case.new).iloc[:, ::-1].assign(extra="x")
    assert_array_equal(answers(model, shuffled), answers(model, NAMED[2](case.new)))
    assert_allclose(answers(model, as_frame(case.X)), answers(plain, case.X), rtol=1e-9)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_sparse_input_gives_the_dense_model(seed):
    case = crossing(seed)
    case.X[case.rng.random(case.X.shape) < pick(case.rng, 0, 0.8)] = 0
    dense, model = case.fit(np.asarray), case.fit(pick(case.rng, *SPARSE))
    assert_same_splits(dense, model)
    new = pick(case.rng, *SPARSE)(case.new)
    assert_allclose(answers(model, new), answers(dense, case.new), rtol=1e-9)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_every_export_agrees_with_predict(seed, tmp_path):
    case = crossing(seed)
    model, new = case.fit(), as_frame(case.new)
    expected = answers(model, new)

    dt.save(model, tmp_path / "model")
    for restored in (dt.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(answers(restored, new), expected)

    assert_array_equal([row.prediction for row in dt.explain(model, new)], model.predict(new))

    rules = dt.export_rules(model)
    rules = [*rules, *rules.otherwise]
    levels = {column.name: column.levels for column in model.schema_.columns if column.levels}
    shares = [[share_of(rule, row, levels) for rule in rules] for row in new.to_dict("records")]
    by_rules = np.array(shares) @ model.tree_.value[[rule.node for rule in rules], 0]
    assert_allclose(by_rules.reshape(expected.shape), expected, rtol=1e-9)

    with sqlite() as database:
        database.load(new)
        query = dt.export_sql(model, table="rows", dialect="sqlite")
        assert_predicts(model, new, database.answers(query))

    if model.tree_.blends:
        if np.isnan(case.X).any():
            return
        new = new.dropna().query("town in @levels['town'] and 等级 in @levels['等级']")
    assert_allclose(answers(dt.to_sklearn(model), new), answers(model, new), rtol=1e-9)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_whole_weights_act_as_repeated_rows(seed):
    case = crossing(seed, sizes=(60, 200))
    model, counts = case.model.set_params(min_samples_leaf=1), case.rng.integers(1, 4, len(case.y))
    counts[0] = 1  # Surrogates count rows in units of the lightest.
    repeats = np.repeat(np.arange(len(counts)), counts)
    if isinstance(model.pruning, pruning.ReducedError):
        model.set_params(pruning=None)

    def fit(rows, weights):
        fitted = clone(model)
        if isinstance(model.pruning, pruning.CostComplexity):
            fitted.set_params(pruning__cv=PredefinedSplit(rows % 3), pruning__rule="min")
        return fitted.fit(as_frame(case.X[rows]), case.y[rows], weights)

    weighted, repeated = fit(np.arange(len(counts)), counts), fit(repeats, None)
    assert_same_splits(weighted, repeated)
    assert_allclose(weighted.tree_.value, repeated.tree_.value, rtol=1e-9)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_rows_of_no_weight_change_nothing(seed):
    case = crossing(seed, sizes=(60, 200), weights=["whole"])
    kept = case.weights > 0
    frame = as_frame(case.X)
    removed = clone(case.model).fit(frame[kept], case.y[kept], case.weights[kept])
    assert_allclose(answers(case.fit(), frame[kept]), answers(removed, frame[kept]), rtol=1e-9)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_pruning_afterwards_equals_pruning_in_the_fit(seed):
    case = crossing(seed)
    pruner = case.model.pruning
    if pruner is None or isinstance(pruner, pruning.ReducedError):
        pruner = pruning.CostComplexity(cv=3, cost="impurity")
    unpruned = case.fit(pruning=None)
    afterwards = unpruned.prune(pruner, as_frame(case.X), case.y, case.weights)
    assert_same_tree(afterwards, case.fit(pruning=pruner))
    assert_same_tree(unpruned, case.fit(pruning=None))


@pytest.mark.parametrize("seed", range(ROUNDS // 4))
def test_threads_change_nothing(seed):
    case = crossing(seed, sizes=[12_000])
    # With this many cells, threads share the top nodes' columns as well as the subtrees.
    noise = case.rng.integers(0, 50, (len(case.y), 35)) * (case.rng.random(35) < 0.3)
    convert = pick(case.rng, np.asarray, np.asarray, sparse.csc_array)
    case.X = np.column_stack([case.X, noise])[:, ::-1]
    nominal = [39 - j for j in NOMINAL] if convert is np.asarray else None
    case.model.set_params(categorical_features=nominal, max_depth=8)
    assert_same_tree(case.fit(convert), case.fit(convert, n_jobs=pick(case.rng, 2, 3)))
