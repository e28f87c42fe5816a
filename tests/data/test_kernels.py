"""The compiled passes over raw input, against plain NumPy and Python."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import dtree_fast as dt
from dtree_fast._core.data.arrow_text import factorize_text
from dtree_fast._core.data.encode import factorize
from dtree_fast._core.data.table import Table


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view(), "polars"])
def test_text_is_numbered_in_every_arrow_layout(kind):
    rng = np.random.RandomState(0)
    words = ["".join(rng.choice(["a", "\0", "京"], rng.randint(20))) for _ in range(3000)]
    texts = [None if i % 7 == 0 else words[i] for i in rng.randint(3000, size=9000)]
    if kind == "polars":
        whole = pl.Series(texts)
        column = pl.concat([whole[3:100], whole[100:]], rechunk=False)
    else:
        whole = pa.array(texts, kind)
        column = pa.chunked_array([whole[3:100], whole[:0], whole[100:]])
    codes, values = factorize_text(column)
    assert values == [text for text in dict.fromkeys(texts[3:]) if text is not None]
    assert [values[code] if code >= 0 else None for code in codes] == texts[3:]


@pytest.mark.parametrize("dtype", ["u1", "i1", "i4", "u4", "i8", "u8", "f4", "f8"])
@pytest.mark.parametrize("span", [(0, 2), (3, 9), (0, 257), (-5, 5), (-(2**62), 2**62)])
def test_numbers_are_factorized_in_order(dtype, span):
    values = np.random.RandomState(0).randint(*span, 3000, np.int64).astype(dtype)
    codes, distinct = factorize(values)
    expected, inverse = np.unique(values, return_inverse=True)
    assert distinct.dtype == values.dtype
    assert_array_equal(distinct, expected)
    assert_array_equal(codes, inverse)


LAYOUTS = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "some_columns": lambda X: np.hstack([X, X * np.nan])[:, : X.shape[1]],
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "list": lambda X: list(X.T.copy()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(1, 1), (9000, 7), (3, 1500)])
def test_one_pass_finds_every_gap_and_infinity(layout, dtype, shape):
    rng = np.random.RandomState(0)
    X = np.full(shape, -np.finfo(dtype).max, dtype)
    for value in (0, np.nan, -np.nan, -np.inf, np.nan, np.inf):
        X[rng.randint(shape[0]), rng.randint(shape[1])] = value
        expected = np.flatnonzero(np.isnan(X).any(axis=0)).tolist(), np.isinf(X).any()
        table = Table(LAYOUTS[layout](X))
        assert table.missing_and_infinite() == expected
        assert (table.has_infinity(), table.incomplete_columns()) == expected[::-1]


def test_a_time_zone_that_the_machine_lacks_is_named_as_such():
    X = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=2, tz="Europe/Oslo")})
    stored = pickle.dumps(dt.DecisionTreeClassifier().fit(X, [0, 1]))
    with pytest.raises(ValueError, match=r"^The model has .* 'Europe/Olso'.*tzdata"):
        pickle.loads(stored.replace(b"Europe/Oslo", b"Europe/Olso"))


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
def test_arrow_text_whose_buffers_are_not_aligned(kind):
    """Dask's workers get such buffers. Reading them as aligned stops a sanitized build."""
    levels = ["oak", "a name of more than twelve bytes", "elm"]
    text = pa.array(levels * 4, kind)
    moved = [part and pa.py_buffer(b"." + part.to_pybytes()).slice(1) for part in text.buffers()]
    table = pa.table({"wood": pa.Array.from_buffers(kind, len(text), moved)})
    assert dt.DecisionTreeClassifier().fit(table, levels * 4).predict(table).tolist() == levels * 4
