import json
import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from dtree_fast._data.encoding import read_sample
from dtree_fast._data.schema import Schema

from .support import encode
from .test_frames import FRAME

X = FRAME.assign(
    id=np.arange(3) + 2**62,
    tick=pd.to_datetime(np.arange(3) + 2**60).tz_localize("+05:30"),
    grade=pd.Categorical([2, 1, 2], [2, 1], ordered=True),
    mixed=["a", 1.5, pd.Timestamp("2020-01-01")],
)


def schema_of(y, categorical="auto", classify=True):
    return read_sample(X, y, None, categorical, classify=classify)[0]


def through_json(schema):
    return Schema.from_json(json.loads(json.dumps(schema.to_json(), allow_nan=False)))


@pytest.mark.parametrize("categorical", ["auto", "all"])
@pytest.mark.parametrize("copy", [through_json, lambda s: pickle.loads(pickle.dumps(s))])
def test_a_copy_has_the_same_columns(copy, categorical):
    schema = schema_of(pd.DataFrame({"p": [1, 2, 3], "q": 0}), categorical, classify=False)
    twin = copy(schema)
    assert list(twin.columns) == list(schema.columns)
    assert (twin.classes, twin.n_classes.tolist(), twin.target_names) == (None, [1, 1], ("p", "q"))
    assert_array_equal(encode(X, twin), encode(X, schema))


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4", "U1", "S1", "M8[ns]", "m8[s]"])
def test_labels_survive_json(dtype):
    schema = schema_of(np.array([1, 0, 1]).astype(dtype))
    assert_array_equal(through_json(schema).classes[0], schema.classes[0], strict=True)


def test_text_labels_of_a_series_survive_json():
    labels = through_json(schema_of(pd.Series(["是", "否", "是"]))).classes[0]
    assert_array_equal(labels, np.array(["否", "是"], object), strict=True)


@pytest.mark.parametrize(
    "change",
    [
        {"n_features": 2**40},
        {"n_features": 3},
        {"feature_names": ["a"] * X.shape[1]},
        {"n_classes": [5]},
        {"classes": [{"dtype": "int64", "labels": [1, 0]}]},
        {"classes": [{"dtype": "U999999999", "labels": ["a", "b"]}]},
        {"columns": [{}]},
    ],
)
def test_a_damaged_schema_is_refused(change):
    with pytest.raises(ValueError, match="damaged"):
        Schema.from_json(schema_of([0, 1, 0]).to_json() | change)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3), st.lists
)


@given(st.data())
def test_any_damage_to_a_column_gives_an_error_or_a_usable_schema(data):
    stored = schema_of([0, 1, 0]).to_json()
    column = data.draw(st.sampled_from(stored["columns"]))
    column[data.draw(st.sampled_from(sorted(column)))] = data.draw(JSON)
    with suppress(ValueError):
        assert encode(X, Schema.from_json(stored)).shape == X.shape
