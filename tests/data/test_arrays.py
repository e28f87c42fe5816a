import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from dtree_fast._core.data.encode import factorize
from dtree_fast._data.encoding import encode_table, read_sample

from .support import encode, kinds, learn

NUMBERS = np.array([[0, 1, 5], [7, 0, 100], [3, 0, 0], [1, 2, 3]])


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


class Convertible:
    def __init__(self, array):
        self.array, self.shape = array, array.shape

    def __array__(self, dtype=None, copy=None):
        return self.array


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8", "g"])
@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda a: a.repeat(2, axis=1)[::-1, ::2][::-1],
        lambda a: a.astype(a.dtype.newbyteorder()),
        lambda a: a.astype(object),
        lambda a: a.tolist(),
        lambda a: [tuple(row) for row in a],
        list,
        unaligned,
        np.asmatrix,
        np.ma.array,
        Convertible,
    ],
)
def test_every_form_of_an_array_gives_its_numbers(dtype, form):
    X = form(NUMBERS.astype(dtype))
    schema, cells = learn(X)
    assert kinds(schema) == ["numeric"] * 3
    assert_array_equal(cells, NUMBERS)
    assert_array_equal(encode(X, schema), NUMBERS)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_floats_are_not_copied(dtype, form):
    X = form(NUMBERS.astype(dtype))
    schema, sample = read_sample(X, np.zeros(4), None, "auto", classify=True)
    assert sample.table.data is X
    assert encode_table(X, schema, "Model").data is X


@pytest.mark.parametrize("dtype", ["i8", "f4", "U3", "O", "M8[s]"])
def test_masked_cells_are_missing(dtype):
    X = np.ma.array(NUMBERS.astype(dtype), mask=NUMBERS == 0)
    assert_array_equal(np.isnan(learn(X, "all")[1]), NUMBERS == 0)
    assert_array_equal(np.isnan(learn(X)[1]), NUMBERS == 0)
    assert_array_equal(X.data, NUMBERS.astype(dtype))


def test_each_column_of_a_list_of_rows_keeps_its_own_kind():
    schema, cells = learn([[1.5, "晴", True], [None, "雨", False], [10, float("nan"), None]])
    assert kinds(schema) == ["numeric", "nominal", "boolean"]
    assert_array_equal(cells, [[1.5, 0, 1], [np.nan, 1, 0], [10, np.nan, np.nan]])


@pytest.mark.parametrize("dtype", ["U", "S", "T", "O"])
def test_text_arrays_are_nominal(dtype):
    schema, cells = learn(np.array([["b", "1"], ["a", "2"], ["b", "1"]], dtype))
    assert [column.levels for column in schema.columns] == [("a", "b"), ("1", "2")]
    assert_array_equal(cells, [[1, 0], [0, 1], [1, 0]])


def test_an_array_that_spells_only_numbers_is_numeric_as_in_scikit_learn():
    schema, cells = learn([["1.5", "10"], ["nan", "9"]])
    assert_array_equal(cells, [[1.5, 10], [np.nan, 9]])
    assert_array_equal(encode([["7", 8]], schema), [[7, 8]])
    with pytest.raises(ValueError, match=r"Column 1 was numeric .* 'x' \(row 0\)"):
        encode([["7", "x"]], schema)


def test_a_structured_array_has_named_columns():
    X = np.array([(1.5, b"x"), (2.5, b"y")], [("size", "f8"), ("sort", "S1")])
    schema, _ = learn(X)
    assert_array_equal(encode(pd.DataFrame({"sort": ["y"], "size": [3]}), schema), [[3, 1]])


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("container", [sparse.coo_array, sparse.coo_matrix])
@pytest.mark.parametrize("dtype", ["?", "i8", "f4"])
def test_sparse_input_stays_sparse(layout, container, dtype):
    dense = NUMBERS.astype(dtype)
    X = container(dense).asformat(layout)
    schema, cells = learn(X)
    assert encode_table(X, schema, "Model").is_sparse
    assert_array_equal(cells, dense)


def test_a_frame_of_sparse_columns_stays_sparse():
    X = pd.DataFrame(NUMBERS).astype(pd.SparseDtype(float, 0))
    schema, cells = learn(X)
    assert encode_table(X, schema, "Model").is_sparse
    assert_array_equal(cells, NUMBERS)


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_unsorted_and_repeated_entries_are_summed_in_a_copy(dtype):
    X = sparse.csr_array(np.array([[1.0, 2, 3], [0, 4, 0]]))
    assert X.has_canonical_format  # The flag is now cached, and about to be wrong.
    X.indices, X.indptr = np.array([2, 0, 2, 1], dtype), X.indptr.astype(dtype)
    matrix = encode_table(X, learn(X)[0], "Model").data
    assert (matrix.indices.tolist(), matrix.data.tolist()) == ([0, 2, 1], [2, 4, 4])
    assert (X.indices.tolist(), X.data.tolist()) == ([2, 0, 2, 1], [1, 2, 3, 4])


@pytest.mark.parametrize("value", [-1, 1000])
@pytest.mark.parametrize(
    ("layout", "part"), [("csr", "indices"), ("csc", "indptr"), ("coo", "row"), ("bsr", "indices")]
)
def test_sparse_indices_out_of_range_are_refused(layout, part, value):
    X = sparse.coo_array(np.eye(5)).asformat(layout)
    getattr(X, part)[1] = value
    with pytest.raises(ValueError, match="sparse matrix X is damaged"):
        learn(X)


def test_a_million_sparse_columns_cost_only_their_level_counts():
    X = sparse.csr_array(([1.0, 2.0], ([0, 1], [5, 999_999])), (2, 10**6))
    tracemalloc.start()
    schema, _ = read_sample(X, [0, 1], None, "auto", classify=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 10**6
    assert (len(schema.columns), schema.columns[-1].kind) == (10**6, "numeric")


def test_sparse_input_cannot_be_categorical():
    with pytest.raises(ValueError, match="sparse X holds only plain numbers"):
        learn(sparse.csr_array(NUMBERS), [0])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros(2), "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        (sparse.coo_array(np.ones(2)), "Reshape your data"),
        (np.zeros((2, 2, 2)), "got 3D"),
        (None, "got scalar"),
        (np.zeros((0, 2)), r"0 sample\(s\)"),
        (pd.DataFrame(index=[0, 1]), r"0 feature\(s\)"),
        ([[1, 2], [3]], "row 0 has 2 values, and row 1 has 1"),
        ([["a", 2], ["b"]], "row 0 has 2 values, and row 1 has 1"),
        ([[1], [-(10**400)]], r"Column 0 holds -inf \(row 1\)"),
        (np.ones((2, 2), complex), "Complex data not supported"),
        (sparse.csr_array(np.ones((2, 2), complex)), "Complex data not supported"),
        ([[1, {}], [2, {}]], "Column 1 holds {}, of the unsupported type dict"),
        (np.broadcast_to(np.int8(0), (2**30 + 1, 1)), "1,073,741,825 rows, and the limit"),
        (sparse.csr_array((2, 2**26 + 1)), "67,108,865 columns, and the limit"),
    ],
)
def test_a_bad_table_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        read_sample(X, [0, 1], None, "auto", classify=True)


@pytest.mark.parametrize("categorical", ["auto", "all"])
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, list, pd.DataFrame])
def test_infinity_is_refused_with_its_place(form, categorical):
    with pytest.raises(ValueError, match=r"Column 1 holds -inf \(row 2\)"):
        learn(form([[0, 0], [0, np.nan], [0, -np.inf]]), categorical)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_later_rows_are_checked_too(form):
    schema, _ = learn(NUMBERS)
    with pytest.raises(ValueError, match=r"Column 2 holds inf \(row 0\)"):
        encode(form([[0, 1, np.inf]]), schema)
    with pytest.raises(ValueError, match="X has 2 features, but Model is expecting 3"):
        encode(form([[0.0, 1.0]]), schema)


@given(st.sampled_from(["i1", "u2", "i4", "i8", "U1", "U5", "S3", "S11"]), st.data())
def test_factorize_agrees_with_numpy(dtype, data):
    values = data.draw(arrays.arrays(dtype, st.integers(0, 200)))[::-1]
    codes, distinct = factorize(values)
    assert_array_equal(distinct, np.unique(values))
    assert_array_equal(distinct[codes], values)


def test_factorize_grows_with_many_values():
    values = np.random.default_rng(0).integers(0, 50_000, 100_000) << 40
    assert_array_equal(factorize(values)[0], np.unique(values, return_inverse=True)[1])
