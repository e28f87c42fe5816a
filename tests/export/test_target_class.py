"""Rules and reasons give the rate of a chosen class, whichever class is predicted."""

from functools import partial

import numpy as np
import pytest

import dtree_fast as dt

X = np.c_[[0.0] * 20 + [1.0] * 10]
Y = ["bad"] * 5 + ["good"] * 25


def test_rules_and_reasons_give_the_chosen_classs_rate():
    model = dt.DecisionTreeClassifier().fit(X, Y)
    rules, explained = (
        dt.export_rules(model, target_class="bad"),
        dt.explain(model, X, target_class="bad"),
    )
    assert str(rules[0]).endswith("THEN class = good  (support 20 = 67%, rate of bad 25%)")
    assert rules.to_frame()["rate"].tolist() == [0.25, 0]
    assert (rules[0].confidence, dt.export_rules(model)[0].rate) == (0.75, None)
    assert str(explained[0]).startswith("Row 0: class = good (probability of bad 25%)")
    assert explained.to_frame()["target_probability"].tolist() == [0.25] * 20 + [0] * 10


def test_weights_leave_the_rate_and_move_the_probability():
    model = dt.DecisionTreeClassifier(class_weight={"bad": 10}).fit(X, Y)
    rule = dt.export_rules(model, target_class="good")[0]
    assert str(rule).endswith("rate of good 75%, weighted probability of good 23%)")
    assert (rule.prediction, rule.rate, rule.target_probability) == ("bad", 0.75, 15 / 65)
    heading = "class = bad (weighted probability of good 23%; 75% of 20 training rows)"
    assert heading in str(dt.explain(model, X, target_class="good")[0])


@pytest.mark.parametrize(
    "export", [dt.export_rules, partial(dt.explain, X=X), partial(dt.leaf_report, X=X)]
)
def test_a_class_that_the_model_lacks_is_named(export):
    with pytest.raises(ValueError, match=r"target_class .* \['bad', 'good'\]. Got 'Bad'"):
        export(dt.DecisionTreeClassifier().fit(X, Y), target_class="Bad")
    with pytest.raises(ValueError, match="target_class needs a classifier"):
        export(dt.DecisionTreeRegressor().fit(X, X[:, 0]), target_class=1)
