import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import dtree_fast as dt
from dtree_fast.export._splits import Region
from tests.export import zoo
from tests.oracles.rules import is_unknown, passes

pytestmark = zoo.quiet


@pytest.mark.parametrize("name", zoo.MODELS)
def test_reasons_are_true_of_the_row_and_lead_to_its_prediction(name):
    model, X = zoo.model(name), zoo.probes()[::4]
    vocabularies = {c.name: c.levels for c in model.schema_.columns if c.levels}
    explained, paths = dt.explain(model, X), model.decision_path(X).toarray()
    np.testing.assert_array_equal([row.prediction for row in explained], model.predict(X))
    for explanation, row, path in zip(explained, X.to_dict("records"), paths, strict=True):
        assert sum(way.share for way in explanation.paths) == pytest.approx(1)
        reasons = [reason for way in explanation.paths for reason in way.reasons]
        tested = model.tree_.feature[(path == 1) & ~model.tree_.is_leaf]
        assert {reason.column for reason in reasons} == set(model.feature_names_in_[tested])
        for reason in reasons + [used for each in reasons for used in each.surrogates]:
            value = row[reason.column]
            assert reason.value is None if pd.isna(value) else reason.value == value
            assert bool(reason.surrogates) == (reason.how == "surrogate")
            if reason.how == "blend":
                assert is_unknown(value, vocabularies.get(reason.column))
            elif reason.how == "default":
                assert pd.isna(value) or reason.column in vocabularies
            else:
                assert passes(reason.condition, row, vocabularies) == (reason.how != "surrogate")
    assert [row.node for row in explained] == model.apply(X).tolist()


X = pd.DataFrame({"age": [20, 22, 24, 50, 52.0], "job": [*"aaabb"]})
Y = ["no", "no", "no", "yes", "yes"]
NO_AGE = pd.DataFrame({"age": [np.nan], "job": ["b"]})


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (dt.DecisionTreeClassifier(), "age is missing, so it took the default branch age <= 37"),
        (dt.C45Classifier(pruning=None), "age is missing, so it was blended: 40% took age > 24"),
        (dt.ID3Classifier(), "age is missing, so it has no branch"),
    ],
)
def test_it_says_what_stood_in_for_a_missing_value(model, text):
    assert text in str(dt.explain(model.fit(X[["age"]], Y), NO_AGE))


def test_it_names_the_surrogate_and_the_unseen_level():
    model = dt.DecisionTreeClassifier(missing="surrogate").fit(
        X.assign(age=[20, 22, None, 50, 52]), Y
    )
    (row,) = dt.explain(model, pl.DataFrame({"job": ["pilot"], "id": [1], "age": [61]}))
    assert str(row) == (
        "Row 0: class = yes (probability 100%)\n"
        "  job = pilot is unseen, so the surrogate age > 36 (age = 61) chose job = b"
    )


def test_later_changes_to_the_rows_do_not_change_the_text():
    rows = np.array([[25.0], [35.0], [55.0]])
    explained = dt.explain(dt.DecisionTreeRegressor().fit(rows, [1, 2, 4]), rows)
    rows[:] = 0
    assert str(explained[-2]) == "Row 1: value = 2\n  30 < feature_0 <= 45 (feature_0 = 35)"


def test_sparse_rows_and_frames_of_reasons():
    rows = np.eye(4)
    model = dt.DecisionTreeClassifier().fit(rows, [*"abcd"])
    frame = dt.explain(model, sparse.csc_array(rows)).to_frame()
    assert frame["prediction"].tolist() == [*"abcd"]
    assert frame["reasons"].tolist() == dt.explain(model, rows).to_frame()["reasons"].tolist()


def test_no_text_is_made_until_it_is_asked_for(monkeypatch):
    model = zoo.model("c45")
    monkeypatch.delattr("dtree_fast.export._splits.Splits.branches")
    explained = dt.explain(model, zoo.probes())
    assert explained.predictions.tolist() == model.predict(zoo.probes()).tolist()
    with pytest.raises(AttributeError, match="branches"):
        explained[0]


def test_a_path_5000_levels_deep_is_one_reason():
    model, rows = zoo.chain(5000)
    assert list(map(str, dt.explain(model, rows)[4999].reasons)) == [
        "4998.5 < x <= 4999.5 (x = 4999)"
    ]


def test_reasons_cost_no_more_with_many_levels(monkeypatch):
    codes = np.arange(40_000) % 2000
    X = pd.DataFrame({"shop": pd.Categorical([f"s{code}" for code in codes])})
    model = dt.DecisionTreeClassifier(max_depth=1).fit(X, codes % 2)
    listings, list_levels = [], Region.known_codes
    monkeypatch.setattr(Region, "known_codes", lambda *a: listings.append(a) or list_levels(*a))
    reasons = dt.explain(model, X[:300]).to_frame()["reasons"]
    assert len(listings) == 2  # Once for each leaf, and not for each row.
    assert reasons.str.len().max() < 120
