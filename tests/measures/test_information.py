from datetime import date
from math import e, log

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mutual_info_score

from dtree_fast import measures as m

from .weather import GAIN_RATIOS, GAINS, X, y

PAIRED = [m.joint_entropy, m.conditional_entropy, m.information_gain, m.gain_ratio, m.gini_index]
ROWS = st.lists(st.tuples(st.integers(0, 4), st.sampled_from("abc"), st.integers(0, 3)), min_size=1)


def test_the_textbooks_distributions():
    assert round(m.entropy(counts=[1 / 6, 1 / 6, 1 / 6, 1 / 2]), 3) == 1.792
    assert round(m.gini(counts=[1 / 3] * 3), 4) == 0.6667
    assert m.gini(counts=[0.1, 0.2, 0.7]) == pytest.approx(0.46)
    assert round(m.entropy(y), 3) == 0.940
    assert m.entropy(counts={"是": 9, "否": 5, "也许": 0}) == pytest.approx(m.entropy(y))
    assert m.entropy(counts=y.value_counts()) == pytest.approx(m.entropy(y))


@pytest.mark.parametrize("name", X)
def test_the_weather_tables_gains(name):
    assert round(m.information_gain(X[name], y), 3) == GAINS[name]
    assert round(m.gain_ratio(X[name], y), 3) == GAIN_RATIOS[name]


def test_the_weather_tables_gini_index():
    assert m.gini_index(X["天气"], y) == pytest.approx(10 / 14 * (1 - 0.4**2 - 0.6**2))


def test_an_id_has_the_largest_gain_and_a_constant_none():
    assert m.information_gain(np.arange(14), y) == pytest.approx(m.entropy(y))
    assert m.gain_ratio(np.arange(14), y) == pytest.approx(m.entropy(y) / log(14, 2))
    assert m.gain_ratio(["same"] * 14, y) == 0
    assert str(m.entropy(["same"])) == "0.0"


def test_labels_that_never_repeat_need_no_square_table():
    ids = np.arange(100_000)
    assert m.joint_entropy(ids, ids[::-1], base=10) == pytest.approx(5)


@given(ROWS)
def test_the_measures_agree_with_scipy_and_scikit_learn(rows):
    x, labels, _ = zip(*rows, strict=True)
    pairs = pd.Series(list(zip(x, labels, strict=True))).value_counts()
    joint, split = stats.entropy(pairs), stats.entropy(np.bincount(x))
    assert m.joint_entropy(x, labels, base=e) == pytest.approx(joint)
    assert m.split_information(x, base=e) == pytest.approx(split)
    assert m.conditional_entropy(x, labels, base=e) == pytest.approx(joint - split)
    assert m.information_gain(x, labels, base=e) == pytest.approx(mutual_info_score(x, labels))


@given(ROWS, st.sampled_from([1, 1e-200, 1e200]))
def test_a_weight_acts_like_repeated_rows(rows, scale):
    x, labels, copies = zip(*rows, (0, "a", 1), strict=True)
    weights = np.multiply(copies, scale)
    for measure in PAIRED:
        repeated = measure(np.repeat(x, copies), np.repeat(labels, copies))
        assert measure(x, labels, sample_weight=weights) == pytest.approx(repeated)
    for measure in (m.entropy, m.gini, m.split_information):
        assert measure(x, sample_weight=weights) == pytest.approx(measure(np.repeat(x, copies)))


@pytest.mark.parametrize(
    "labels",
    [
        [0.5, 0.5, 1.5, 2.5],
        [1, 1.0, "1", None],
        [None, np.nan, "a", "b"],
        np.array([0.0, -0.0, np.nan, 1]),
        [("a", 1), ("a", 1), ("a", 2), ("b",)],
        [frozenset("a"), frozenset("a"), 1j, None],
        [date(2020, 1, 1), date(2020, 1, 1), date(2020, 1, 2), None],
        pd.Categorical(["a", "a", "b", None], ["unused", "a", "b"]),
        pl.Series([True, True, False, None]),
    ],
)
def test_labels_may_be_of_any_type(labels):
    assert m.entropy(labels) == 1.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (m.entropy, "y must be a list or column"),
        (lambda: m.entropy([]), "at least one label"),
        (lambda: m.entropy(X), "one column of labels, but has 4"),
        (lambda: m.entropy(y, counts=[1]), "give it alone"),
        (lambda: m.entropy(y, base=1), "base must be"),
        (lambda: m.gini(counts=[1, -1]), "Negative values .* counts"),
        (lambda: m.gini(counts=[0, 0]), "counts is all zero"),
        (lambda: m.information_gain([1], y), "x has 1 value, but y has 14"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_tiny_class_is_not_swamped():
    assert m.gini(counts=[1, 1e-30]) == pytest.approx(2e-30, rel=1e-12, abs=0)
    assert m.entropy(counts=[1, 1e-30], base=e) == pytest.approx(
        1e-30 * (1 + log(1e30)), rel=1e-12, abs=0
    )
