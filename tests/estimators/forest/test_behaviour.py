"""Behaviour that users expect of any forest."""

import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import dtree_fast as dt


@pytest.fixture(params=["RandomForest", "ExtraTrees"])
def family(request):
    classifier, regressor = (getattr(dt, request.param + t) for t in ("Classifier", "Regressor"))
    return SimpleNamespace(classifier=classifier, regressor=regressor)


def problem(n=300, columns=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    return X, X[:, 0] + X[:, 1] + rng.normal(size=n) / 2


def quiet_fit(model, *data):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(*data)


def left_out(model, n):
    """Trees by rows: whether the row was left out of that tree's bag."""
    return np.array([np.bincount(bag, minlength=n) == 0 for bag in model.estimators_samples_])


def test_never_out_of_bag_is_nan(family):
    """A row that is in every bag has no out-of-bag prediction: NaN, not zero."""
    X, y = problem()
    options = {"n_estimators": 3, "bootstrap": True, "oob_score": True, "random_state": 0}
    for model, target, name in [
        (family.regressor(**options), y + 100, "oob_prediction_"),
        (family.classifier(**options), y > 0, "oob_decision_function_"),
    ]:
        never = ~left_out(quiet_fit(model, X, target), len(X)).any(axis=0)
        got = getattr(model, name)[never]
        assert never.any()
        assert np.isnan(got).all()


def test_oob_score_is_weighted(family):
    """Rows of weight zero do not count in the out-of-bag score."""
    X = np.tile([[0.0], [1.0]], (100, 1))
    y, weights = X[:, 0].astype(int), np.ones(200)
    y[:60], weights[:60] = 1 - y[:60], 0
    model = family.classifier(n_estimators=40, bootstrap=True, oob_score=True, random_state=0)
    score = quiet_fit(model, X, y, weights).oob_score_
    assert np.isclose(score, 1)


def test_oob_matches_the_bags(family):
    """Out-of-bag predictions can be rebuilt from estimators_ and estimators_samples_."""
    X, y = problem()
    model = family.regressor(
        n_estimators=30, bootstrap=True, max_samples=0.6, oob_score=True, random_state=0
    )
    out = left_out(model.fit(X, y), len(X))
    each = np.array([tree.predict(X) for tree in model.estimators_])
    assert np.allclose(model.oob_prediction_, (each * out).sum(axis=0) / out.sum(axis=0))


def test_oob_does_not_change_the_forest(family):
    """Asking for the out-of-bag score leaves the predictions as they were."""
    X, y = problem()
    a, b = (
        family.classifier(n_estimators=25, bootstrap=True, oob_score=flag, random_state=0).fit(
            X, y > 0
        )
        for flag in (False, True)
    )
    assert np.array_equal(a.predict_proba(X), b.predict_proba(X))


def test_weights_act_as_repeats(family):
    """With max_samples=1.0, whole weights and repeated rows give forests that agree on average."""
    X, y = np.arange(6.0)[:, None], np.array([0.0, 10, 0, 10, 0, 10])
    weights = np.array([6, 1, 6, 1, 6, 1])
    rows = np.repeat(np.arange(6), weights)
    model = family.regressor(n_estimators=400, bootstrap=True, max_samples=1.0, random_state=0)
    gap = np.abs(model.fit(X, y, weights).predict(X) - model.fit(X[rows], y[rows]).predict(X)).max()
    assert gap < 1.2


def test_weights_that_sum_to_one(family):
    """Equal weights scaled to sum to 1 do not shrink a fractional max_samples to a single row."""
    X, y = problem()
    model = family.regressor(n_estimators=20, bootstrap=True, max_samples=0.8, random_state=0)
    score = quiet_fit(model, X, y, np.full(len(y), 1 / len(y))).score(X, y)
    assert score > 0.8


def test_class_weight_direction():
    """Giving the rare class more weight makes the forest predict it more often, not less."""
    X, y = problem(1200)
    rare = (y > 1.5) | (np.random.default_rng(1).random(1200) < 0.1)
    counts = [
        dt.RandomForestClassifier(
            n_estimators=40, class_weight={False: 1, True: weight}, random_state=0
        )
        .fit(X[:600], rare[:600])
        .predict(X[600:])
        .sum()
        for weight in (0.02, 1, 50)
    ]
    assert counts[0] < counts[1] < counts[2]


def test_a_tiny_max_samples_draws_one_row(family):
    X, y = problem()
    options = {"bootstrap": True, "max_samples": 1e-5, "class_weight": "balanced_subsample"}
    model = family.classifier(5, **options).fit(X, y > 0)
    assert list(map(len, model.estimators_samples_)) == [1] * 5
    assert np.allclose(model.predict_proba(X).sum(axis=1), 1)


def test_max_samples_without_bootstrap_is_refused(family):
    with pytest.raises(ValueError, match="max_sample"):
        family.regressor(3, bootstrap=False, max_samples=0.5).fit(*problem())


def test_a_warm_start_refuses_new_classes_and_takes_fewer(family):
    X, y = np.repeat([[0.0], [1.0], [2.0]], 20, axis=0), np.repeat(["ash", "birch", "cedar"], 20)
    model = family.classifier(20, warm_start=True, random_state=0).fit(X[:40], y[:40])
    with pytest.raises(ValueError, match="Row 20 of y has a class"):
        model.set_params(n_estimators=25).fit(X[20:], y[20:])
    assert len(model) == 20
    assert model.fit(X[20:40], y[20:40]).predict_proba([[1.0]]).tolist() == [[0, 1]]


def test_warm_start_equals_one_fit(family):
    """Growing 10 and then 30 trees gives the forest and the out-of-bag score of 30 at once."""
    X, y = problem()
    options = {"bootstrap": True, "oob_score": True, "random_state": 0}
    stepped = quiet_fit(family.regressor(n_estimators=10, warm_start=True, **options), X, y)
    stepped.set_params(n_estimators=30).fit(X, y)
    whole = family.regressor(n_estimators=30, **options).fit(X, y)
    assert np.allclose(stepped.predict(X), whole.predict(X))
    assert np.isclose(stepped.oob_score_, whole.oob_score_)


def test_threads_give_the_same_bits(family):
    """With one seed, predictions are identical to the last bit for any n_jobs and on every call."""
    X, y = problem()
    later = problem(4000, seed=1)[0]
    first = family.regressor(n_estimators=60, n_jobs=1, random_state=0).fit(X, y).predict(later)
    threaded = family.regressor(n_estimators=60, n_jobs=4, random_state=0).fit(X, y)
    differing = sum(not np.array_equal(threaded.predict(later), first) for _ in range(8))
    assert not differing


def test_importance_of_a_noise_column(family):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(0, 2, 600), rng.random(600)]
    y = (X[:, 0] == 1) ^ (rng.random(600) < 0.25)
    model = family.classifier(n_estimators=50, bootstrap=True, oob_score=True, random_state=0).fit(
        X, y
    )
    assert model.feature_importances_[0] < model.feature_importances_[1]
    useful, noise = model.oob_importances_
    assert abs(noise) < useful / 3


def test_missing_values(family):
    """Gaps that carry the signal are learned, out of bag too, and no impurity is negative."""
    X, y = problem()
    gap = np.arange(300) % 3 == 0
    X[gap, 2] = np.nan
    model = family.regressor(n_estimators=30, bootstrap=True, oob_score=True, random_state=0).fit(
        X, gap * 10 + y / 10
    )
    assert model.oob_score_ > 0.9
    assert min(tree.tree_.impurity.min() for tree in model.estimators_) > -1e-9


def test_sparse_with_missing_values(family):
    """A sparse table may hold NaN."""
    X = np.tile([[0.0], [1.0], [np.nan]], (20, 1))
    y = [0, 0, 1] * 20
    model = family.classifier(n_estimators=10, random_state=0).fit(sparse.csr_array(X), y)
    assert model.predict(sparse.csr_array(X)).tolist() == y


def test_unseen_level(family):
    """A new level is treated as missing, not as whichever level shares its code."""
    X = pd.DataFrame({"wood": pd.Categorical(["oak", "elm", None] * 20)})
    model = family.regressor(
        n_estimators=10, categorical_features="from_dtype", random_state=0
    ).fit(X, [1.0, 2.0, 9.0] * 20)
    assert np.allclose(model.predict(pd.DataFrame({"wood": pd.Categorical(["ash"])})), 9)


def test_text_columns_and_three_classes(family):
    """A raw text column predicts three classes, with no encoding and no options."""
    X, y = pd.DataFrame({"wood": ["oak", "elm", "yew", "fir"] * 20}), ["a", "b", "c", "a"] * 20
    assert family.classifier(n_estimators=10, random_state=0).fit(X, y).predict(X).tolist() == y
