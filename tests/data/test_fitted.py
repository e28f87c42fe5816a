"""Raw tables through whole estimators."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier

from dtree_fast import C45Classifier, DecisionTreeClassifier, ID3Classifier

from .support import LIBRARIES, one_column
from .test_precision import RISING

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "town": RANDOM.choice(["北京", "Oslo", "Rome", None], 200),
        "age": RANDOM.choice([*range(20, 70), np.nan], 200),
        "owner": RANDOM.random(200) < 0.5,
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(RANDOM.integers(0, 99, 200), "D"),
    }
)
y = np.where((X["town"] == "Oslo") | (X["joined"] > "2020-03-01"), "是", "否")


@pytest.mark.parametrize("Model", [DecisionTreeClassifier, ID3Classifier, C45Classifier])
def test_every_library_grows_and_reads_the_same_tree(Model):
    model = Model(pruning=None).fit(X, y)
    assert model.score(X, y) > 0.9
    for convert in LIBRARIES.values():
        assert_array_equal(model.predict_proba(convert(X)), model.predict_proba(X))
        twin = Model(pruning=None).fit(convert(X), y)
        assert_array_equal(twin.tree_.threshold, model.tree_.threshold)
        assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("case", RISING)
def test_a_tree_separates_neighbours_that_float64_would_merge(case):
    frame = one_column(RISING[case])
    assert DecisionTreeClassifier().fit(frame, [0, 1, 0, 1]).predict(frame).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    "ensemble",
    [
        BaggingClassifier(DecisionTreeClassifier(), max_features=0.75, random_state=0),
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=10, random_state=0),
    ],
)
def test_ensembles_take_a_raw_table(ensemble):
    # AdaBoost itself refuses missing values.
    complete = X.fillna({"town": "Bern", "age": 0})
    assert ensemble.fit(complete, y).score(complete, y) > 0.95


def test_the_columns_of_a_multi_index_are_matched_by_name():
    X = pd.DataFrame({("price", "mean"): [1, 2, 3, 4], ("price", "max"): [0, 0, 0, 0]})
    model = DecisionTreeClassifier().fit(X, [0, 0, 1, 1])
    assert model.feature_names_in_.tolist() == ["price / mean", "price / max"]
    assert model.predict(X.iloc[:, ::-1]).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_date_can_be_given_a_class_weight(unit):
    days = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-02"]).as_unit(unit))
    model = DecisionTreeClassifier(class_weight={days[0]: 3}).fit([[0], [0]], days)
    assert model.predict_proba([[0]]).tolist() == [[0.75, 0.25]]
