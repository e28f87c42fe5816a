"""With weights, every export gives real counts and rates, and labels what is weighted."""

import numpy as np
import pandas as pd
import pytest

import dtree_fast as dt
from tests.export import zoo
from tests.export.test_digits import picture_text

X = pd.DataFrame({"x": [0] * 80 + [1] * 20})
Y = np.array(["good"] * 80 + ["bad"] * 5 + ["good"] * 15)
WEIGHTS = np.where(Y == "bad", 10, 1)


@pytest.mark.parametrize("by_class", [True, False])
def test_classes(by_class):
    model = dt.DecisionTreeClassifier(class_weight={"bad": 10} if by_class else None)
    model.fit(X, Y, None if by_class else WEIGHTS)
    assert "bad\n20 rows · 25% bad\n77% bad by weight\n> 0.5\n20% of rows" in picture_text(model)
    rules = dt.export_rules(model)
    assert str(rules[1]).endswith("(support 20 = 20%, confidence 25%, weighted probability 77%)")
    figures = ["support", "share", "confidence", "weight", "weighted_probability"]
    assert list(rules.to_frame().loc[1, figures]) == pytest.approx([20, 0.2, 0.25, 65, 50 / 65])
    assert "(weighted probability 77%; 25% of 20 training rows)" in str(dt.explain(model, X)[99])
    assert r"by class = [5, 15]\nweighted value = [50, 15]" in dt.export_graphviz(model)


def test_regression():
    model = dt.DecisionTreeRegressor().fit(X, 13.0 * (Y == "bad"), WEIGHTS)
    assert "10\n20 rows · mean 3.25\nweighted ± " in picture_text(model)
    rules = dt.export_rules(model)
    assert "weighted mean value = 10  (support 20 = 20%, unweighted mean 3.25)" in str(rules)
    assert list(rules.to_frame().loc[1, ["weighted_mean", "unweighted_mean"]]) == [10, 3.25]
    assert "value = 10 (weighted mean)" in str(dt.explain(model, X)[99])


@zoo.quiet
def test_rules_of_a_pruned_tree_count_the_rows_that_match():
    table, score = zoo.table(400, 0)
    y, model = zoo.labels(score), zoo.model("pruned")
    leaves = model.apply(table)
    for rule in dt.export_rules(model):
        reached = y[leaves == rule.node]
        assert rule.support == len(reached)
        assert rule.confidence == pytest.approx((reached == rule.prediction).mean())


def test_rows_that_round_to_one_are_one_training_row():
    x = np.r_[0, np.ones(50_000), np.nan][:, None]
    model = dt.ID3Classifier(missing="blend", class_weight={1: 2}).fit(x, (x[:, 0] == 1) * 1)
    assert 1 < dt.export_rules(model)[0].support < 1.001
    assert "of 1 training row)" in str(dt.explain(model, [[0]]))


def test_a_model_saved_without_its_counts_claims_no_rate():
    model = dt.DecisionTreeClassifier().fit(X, Y, WEIGHTS)
    vars(model.tree_)["unweighted"] = None
    assert "20 rows\n77% bad by weight" in picture_text(model)
    rules = dt.export_rules(model)
    assert str(rules[1]).endswith("(support 20 = 20%, weighted probability 77%)")
    assert "confidence" not in rules.to_frame()
    assert "(weighted probability 77%)" in str(dt.explain(model, X)[99])
