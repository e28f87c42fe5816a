"""Numbers read the same in every export, and mislead in none."""

import operator
import re
from html import unescape

import numpy as np
import pytest

import dtree_fast as dt
from dtree_fast.export._digits import percent, short_sides, sides

SIGNS = {"<": operator.lt, "<=": operator.le, "≤": operator.le}


def picture_text(model):
    return unescape("\n".join(re.findall(r"<text[^>]*>([^<]+)", dt.draw(model).to_svg())))


def upper_bound(text):
    sign, number = re.search(r"(<=?|≤) +(-?[\d.]+(?:e-?\d+)?)", text).groups()
    return SIGNS[sign], float(number)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("decimals", [1, 2, 3])
@pytest.mark.parametrize("model", [dt.DecisionTreeClassifier(), dt.C45Classifier(pruning=None)])
def test_a_value_with_the_datas_digits_goes_where_every_export_says(model, decimals, dtype):
    rng, grid = np.random.default_rng(decimals), np.arange(-200, 1200) / 10**decimals
    for _ in range(25):
        low, high = np.sort(rng.choice(grid, 2, replace=False))
        X = np.c_[[low] * 3 + [high] * 3].astype(dtype)
        model.fit(X, [0, 0, 0, 1, 1, 1])
        texts = dt.export_text(model), dt.export_graphviz(model), picture_text(model)
        texts += str(dt.export_rules(model)), str(dt.explain(model, X[:1]))
        ((is_below, bound),) = set(map(upper_bound, texts))
        goes_left = model.predict(np.c_[grid].astype(dtype)) == 0
        np.testing.assert_array_equal(is_below(grid, bound), goes_left)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_computed_threshold_reads_the_same_in_pictures_rules_and_reasons(dtype):
    X = np.sort(np.random.default_rng(0).normal(size=(2, 1)), axis=0).astype(dtype)
    model = dt.DecisionTreeClassifier().fit(X, [0, 1])
    texts = picture_text(model), str(dt.export_rules(model)), str(dt.explain(model, X[:1]))
    assert len(set(map(upper_bound, texts))) == 1


@pytest.mark.parametrize("fitted", [np.float64, np.float32])
@pytest.mark.parametrize("asked", [np.float64, np.float32])
def test_a_reason_is_true_of_a_value_on_the_threshold(fitted, asked):
    holds = SIGNS | {">": operator.gt, ">=": operator.ge}
    for middle in range(2, 40):
        X = (np.c_[[middle - 1, middle + 1]] / 10).astype(fitted)
        model = dt.DecisionTreeClassifier().fit(X, [0, 1])
        (reason,) = dt.explain(model, np.array([[middle / 10]], asked))[0].reasons
        _, sign, bound, _, _, value = str(reason).rstrip(")").split()
        assert holds[sign](float(value), float(bound))


@pytest.mark.parametrize("rates", [[0.026, 0.034], [0.026, 0.034, 5], [1e6 + 0.001, 1e6 + 0.002]])
def test_different_predictions_print_differently(rates):
    X = np.c_[range(len(rates))]
    model = dt.DecisionTreeRegressor().fit(X, rates)
    for pattern, text in [
        (r"value: \[(.*)\]", dt.export_text(model)),
        (r"samples = 1\\nvalue = ([\d.]+)", dt.export_graphviz(model, precision=2)),
        (r"value = (\S+)", str(dt.export_rules(model))),
        (r"value = (\S+)", str(dt.explain(model, X))),
        (r"(.*)\n1 row", picture_text(model)),
    ]:
        assert len(set(re.findall(pattern, text))) == len(rates), text


def test_small_and_large_shares_keep_two_digits():
    shares = [0, 0.00026, 0.026, 0.034, 0.05, 0.264, 0.974, 0.99996, 1]
    assert " ".join(map(percent, shares)) == "0% 0.026% 2.6% 3.4% 5% 26% 97.4% 99.996% 100%"


@pytest.mark.parametrize("edge", ["46.1", "46.7", "35704.32"])
def test_a_float32_threshold_of_c45_is_written_as_typed_beside_computed_values(edge):
    X = (float(edge) + np.array([[-3], [-2], [-1], [0], [4 / 3], [2], [3], [4]])).astype("f4")
    model = dt.C45Classifier().fit(X, [0] * 4 + [1] * 4)
    assert f"<= {float(edge):.2f}\n" in dt.export_text(model)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("decimals", [0, 1, 2, 3])
def test_the_shortcut_for_short_thresholds_gives_the_general_text(decimals, dtype):
    rng, n_short = np.random.default_rng(decimals), 0
    for _ in range(2000):
        low = rng.integers(-(most := 10 ** rng.integers(1, 6)), most)
        pair = np.array([low, low + rng.integers(1, 30)]) / 10 ** rng.integers(0, 3)
        low, high = pair.astype(dtype).tolist()
        for value in (low, low / 2 + high / 2):
            if short := short_sides(value, low, high, decimals, "all"):
                assert short == sides(value, (low, high, low, high), decimals, "all")
                n_short += 1
    assert n_short > 500


def test_random_thresholds_divide_close_rows_as_the_model_does():
    x = 1 + np.random.default_rng(0).normal(size=(100_000, 1)) / 1000
    model = dt.DecisionTreeRegressor(splitter="random", max_depth=3, random_state=0).fit(x, x[:, 0])
    exact = np.sort(model.tree_.threshold[~model.tree_.is_leaf])
    rules = str(dt.export_rules(model, decimals=2))
    for text in (dt.export_text(model), dt.export_graphviz(model), rules):
        shown = np.sort(list(map(float, set(re.findall(r"<= (-?[\d.]+)", text)))))
        np.testing.assert_array_equal(x <= shown, x <= exact)
