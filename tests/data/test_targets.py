from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from dtree_fast import C45Classifier, DecisionTreeClassifier, ID3Classifier
from dtree_fast._data.encoding import encode_sample, read_sample
from dtree_fast._data.reading import targets

X = np.zeros((4, 1))
FORMS = [
    list,
    np.array,
    lambda y: np.array(y, object),
    lambda y: np.array(y)[:, None],
    lambda y: np.repeat(y, 2)[::2],
    pd.Series,
    pd.Index,
    pd.array,
    pd.DataFrame,
    pl.Series,
    pa.array,
    lambda y: pa.chunked_array([y[:1], y[1:]]),
    lambda y: pd.Categorical([*y, y[0] + y[0] + y[0]])[:4],
]


def read(y, weights=None, classify=True):
    return read_sample(X, y, weights, "auto", classify=classify)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("y", [["是", "否", "是", "a"], [7, -4, 300, 7], [2.0, -0.0, 0.0, 1.0]])
def test_classes_are_those_of_numpy_unique(form, y):
    schema, sample = read(form(y))
    classes, indices = np.unique(y, return_inverse=True)
    assert schema.classes[0].tolist() == classes.tolist()
    assert sample.targets.dtype == np.int32
    assert_array_equal(sample.targets, indices[:, None])
    assert_array_equal(encode_sample(X, y, None, schema, "Model").targets, sample.targets)


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "f4", "U2", "S2", "M8[D]"])
def test_labels_keep_their_type(dtype):
    y = np.array([1, 0, 1, 1]).astype(dtype)
    assert read(y)[0].classes[0].dtype == y.dtype
    assert read(y.astype(y.dtype.newbyteorder()))[0].classes[0].tolist() == sorted(set(y.tolist()))


def test_outputs_keep_their_own_labels_and_match_by_name():
    y = pd.DataFrame({"sort": list("abab"), "paid": [True, True, False, True]})
    schema, sample = read(y)
    assert [labels.tolist() for labels in schema.classes] == [["a", "b"], [False, True]]
    assert schema.target_names == ("sort", "paid")
    assert sample.targets.flags.c_contiguous
    assert_array_equal(sample.targets, [[0, 1], [1, 1], [0, 0], [1, 1]])
    later = encode_sample(X, y[["paid", "sort"]], None, schema, "Model")
    assert_array_equal(later.targets, sample.targets)


def test_later_labels_match_by_value():
    schema, _ = read([1, 3, 3, 1])
    assert encode_sample(X, [3.0, 2, 1, 9], None, schema, "M").targets.T.tolist() == [
        [1, -1, 0, -1]
    ]
    with pytest.raises(ValueError, match="labels such as '1'"):
        encode_sample(X, list("1331"), None, schema, "M")
    with pytest.raises(ValueError, match="y has 2 columns, but had 1"):
        encode_sample(X, np.ones((4, 2)), None, schema, "M")


@pytest.mark.parametrize("form", [*FORMS, lambda y: np.array(y).astype(str)])
def test_regression_targets_and_weights_are_float64(form):
    values = [1.5, 0.0, 3.0, 2.0]
    sample = read(form(values), form(values), classify=False)[1]
    for array in (sample.targets, sample.weights):
        assert (array.dtype, array.flags.c_contiguous) == (np.float64, True)
        assert array.ravel().tolist() == values


def test_a_scalar_weight_counts_for_every_row():
    assert read([0, 1, 0, 1], 2.5)[1].weights.tolist() == [2.5] * 4


@pytest.mark.parametrize("classify", [True, False])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed"),
        ([1, 2], "X has 4 rows, but y has 2"),
        (np.zeros((4, 0)), "shape"),
        (np.zeros((4, 1, 1)), "shape"),
        ([1, 2, np.nan, 1], "missing value, first in row 2"),
        ([1, 2, None, 1], "missing value, first in row 2"),
        (["1", "2", np.nan, "1"], "missing value, first in row 2"),
        (pl.Series([1, 2, None, 1]), "missing value, first in row 2"),
        (pd.Categorical([1, 2, None, 1]), "missing value, first in row 2"),
        (np.ma.masked_equal([1, 2, 0, 1], 0), "missing value, first in row 2"),
        ([1, np.inf, 1, 1], "infinity"),
        (np.ones(4, complex), "Complex data not supported"),
        (sparse.csr_array(np.ones((4, 1))), "sparse"),
    ],
)
def test_bad_targets_are_refused(y, message, classify):
    with pytest.raises((ValueError, TypeError), match=message):
        read(y, classify=classify)


@pytest.mark.parametrize("form", FORMS)
def test_a_classifier_refuses_a_continuous_target(form):
    with pytest.raises(ValueError, match=r"continuous\. y holds 2\.5.*DecisionTreeRegressor"):
        read(form([1.0, 2.5, 3.0, 1.0]))


def test_labels_that_rarely_repeat_get_a_warning():
    with pytest.warns(UserWarning, match="number of unique classes"):
        read_sample(np.zeros((30, 1)), np.arange(30), None, "auto", classify=True)


def test_labels_of_mixed_types_are_refused():
    with pytest.raises(ValueError, match="y mixes labels such as 'a' and 1"):
        read(["a", 1, "a", 1])


@pytest.mark.parametrize("y", [list("abab"), [date(2020, 1, 1)] * 4])
def test_a_regressor_refuses_labels(y):
    with pytest.raises(ValueError, match=r"y must hold numbers.*\(row 0\).*classifier"):
        read(y, classify=False)


def test_too_many_classes_are_refused(monkeypatch):
    monkeypatch.setattr(targets, "MAX_CLASSES", 3)
    with pytest.raises(ValueError, match="y has 4 classes, and the limit is 3"):
        read(np.arange(4))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1, 1], "row 1 has -1"),
        ([0, 0, 0, 0], "all zero"),
        ([1, np.nan, 1, 1], "NaN"),
        ([1, np.inf, 1, 1], "infinity"),
        ([1e308] * 4, "overflows"),
        ([1, 1], "has 2"),
        (np.ones((4, 2)), "must be 1D"),
        ("heavy", "the text 'heavy'"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message) as caught:
        read([0, 1, 0, 1], weights)
    assert "sample_weight" in str(caught.value)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ID3Classifier, C45Classifier])
@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([7, 8, 9], dtype=object),
        pd.Series([2**70, 2**70 + 1, 2**70 + 2]),
        pd.Series(pd.date_range("2024-01-01", periods=3, tz="Asia/Shanghai")),
        pd.Series(["a", "b", "c"]),
    ],
)
def test_score_takes_the_labels_that_fit_takes(kind, labels):
    rows = np.repeat([[0.0], [1.0]], 10, axis=0)
    model = kind().fit(rows, labels.repeat([10, 10, 0]))
    later, truth = [[0], [1], [1], [1]], labels.take([0, 1, 0, 2])
    assert model.score(later, truth) == 0.5
    assert model.score(later, truth, sample_weight=[1, 2, 1, 4]) == 3 / 8


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_score_needs_every_output_of_a_row_to_be_right(form):
    model = DecisionTreeClassifier().fit([[0], [1]], [[0, 1], [1, 0]])
    assert model.score([[0], [1]], form([[0, 1], [1, 1]])) == 0.5
