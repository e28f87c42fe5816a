"""Forests as scikit-learn's own."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, ensemble
from sklearn.base import clone

import dtree_fast as dt
from tests.estimators.forest.test_forest import NAMES
from tests.models import answers, fitted, mixed_table, new_rows

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("name", NAMES)
def test_a_forest_on_float64_becomes_the_real_class(name, n_outputs):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc")).assign(flag=lambda t: t.a > 1)
    y = X[["a", "b"][:n_outputs]].to_numpy().squeeze() * 2
    y = np.where(y > 0, "up", "down") if "Classifier" in name else y
    X["a"] = X["a"].mask(rng.random(600) < 0.1)
    model = getattr(dt, name)(6, min_samples_leaf=2, random_state=0).fit(X[:300], y[:300])
    plain = pickle.loads(pickle.dumps(dt.to_sklearn(model)))
    assert type(plain) is getattr(ensemble, name)
    assert_array_equal(plain.apply(X), model.apply(X))
    assert_allclose(answers(plain, X), answers(model, X))
    assert_array_equal(plain.predict(X), model.predict(X))
    assert_allclose(plain.feature_importances_, model.feature_importances_)
    assert len(clone(plain).fit(X.fillna(0), y).estimators_) == 6


def test_neighbours_in_float32_stay_apart_and_equal_values_get_a_warning():
    step, model = 2.0**-23, dt.RandomForestRegressor(1, bootstrap=False)
    X = 1 + step * np.array([[0.4], [2.4], [2.55]])
    assert dt.to_sklearn(model.fit(X, [0, 1, 2])).predict(X).tolist() == [0, 1, 2]
    with pytest.warns(UserWarning, match=r"\['x0'\] that are equal in float32"):
        dt.to_sklearn(model.fit([[1.7e9], [1.7e9 + 1]], [0, 1]))


def test_extra_trees_on_values_that_are_equal_in_float32_get_a_warning():
    seconds = np.arange(50.0)
    model = dt.ExtraTreesRegressor(2, random_state=0)
    with pytest.warns(UserWarning, match=r"\['x0'\] that are equal in float32"):
        dt.to_sklearn(model.fit(1.7e9 + seconds[:, None], seconds))
    plain = dt.to_sklearn(model.fit(seconds[:, None], seconds))
    assert_array_equal(plain.predict(seconds[:, None]), seconds)


def test_what_scikit_learn_cannot_hold_is_refused():
    X, label, _ = mixed_table()
    with pytest.raises(ValueError, match=r"'city' is not.*estimators_"):
        dt.to_sklearn(dt.RandomForestClassifier(2).fit(X, label))
    with pytest.raises(ValueError, match="surrogates"):
        dt.to_sklearn(dt.RandomForestClassifier(2, missing="surrogate").fit(X.iloc[:, :2], label))


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_a_pipeline_under_transform_output(output):
    with config_context(transform_output=output):
        found = dt.to_sklearn(fitted("cart")).predict_proba(new_rows())
    assert_allclose(found, fitted("cart").predict_proba(new_rows()))
