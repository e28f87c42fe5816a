import warnings
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from dtree_fast import DecisionTreeRegressor
from dtree_fast._data.reading import columns

from .support import LIBRARIES, encode, kinds, learn, one_column

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SHANGHAI = ZoneInfo("Asia/Shanghai")
VALUES = {
    "count": [3, None, -1],
    "size": [0.5, 2.25, None],
    "天气": ["晴朗", None, "多云"],
    "flag": [True, None, False],
    "day": [date(2024, 2, 29), date(1900, 1, 1), None],
    "moment": [datetime(2024, 1, 1, 8, 30, 0, 1), None, datetime(1969, 12, 31)],
    "zoned": [
        None,
        datetime(2024, 1, 1, 8, tzinfo=SHANGHAI),
        datetime(2020, 5, 1, tzinfo=SHANGHAI),
    ],
    "wait": [timedelta(seconds=90), timedelta(days=-1), None],
}
KINDS = ["numeric", "numeric", "nominal", "boolean", "date", "datetime", "datetime", "duration"]
FRAME = pd.DataFrame(VALUES)


@pytest.fixture(params=LIBRARIES)
def convert(request):
    return LIBRARIES[request.param]


@pytest.mark.parametrize("categorical", ["auto", "all"])
def test_every_library_gives_back_the_users_values(convert, categorical):
    schema, cells = learn(convert(FRAME), categorical)
    assert kinds(schema) == (KINDS if categorical == "auto" else ["nominal"] * len(KINDS))
    decoded = {c.name: list(map(c.decode, v)) for c, v in zip(schema.columns, cells.T, strict=True)}
    assert decoded == VALUES
    for other in LIBRARIES.values():
        assert_array_equal(encode(other(FRAME), schema), cells)


def test_an_ensembles_object_array_reads_like_the_frame():
    schema, cells = learn(FRAME.to_numpy())
    assert kinds(schema) == KINDS
    assert_array_equal(cells, learn(FRAME)[1])
    for row in range(len(FRAME)):
        assert_array_equal(encode(FRAME.to_numpy()[[row]], schema), cells[[row]])


@pytest.mark.parametrize("n_rows", [3, 5000])
@pytest.mark.parametrize("gap", [None, 1])
def test_numeric_frames_of_any_length_keep_their_numbers(convert, n_rows, gap):
    frame = pd.DataFrame(
        {
            "wide": np.resize([2**40 + 1, 0, -5], n_rows),
            "single": np.resize(np.array([0.1, np.nan, 2], "f4"), n_rows),
            "flag": np.resize([True, gap and True, False], n_rows),
        }
    )
    schema, cells = learn(convert(frame))
    assert kinds(schema) == ["numeric", "numeric", "boolean"]
    assert_array_equal(cells, frame.astype(float))
    assert_array_equal(encode(convert(frame[["flag", "wide", "single"]]), schema), cells)


@pytest.mark.parametrize("marker", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT])
@pytest.mark.parametrize("value", ["a", 2, 2.5, True, date(2020, 1, 1), Decimal("1.5")])
def test_every_marker_means_missing(marker, value):
    schema, cells = learn(one_column([value, marker], object))
    assert np.isnan(cells[:, 0]).tolist() == [False, True]
    assert np.isnan(encode(one_column([marker]), schema)).all()


def test_a_column_without_values_takes_any_kind_later():
    schema, _ = learn(one_column([None, None]))
    assert np.isnan(encode(one_column(["a", 1]), schema)).all()


@pytest.mark.parametrize(
    "X",
    [
        one_column(pd.Categorical(["z", "m"], ["z", "a", "m"])),
        pa.table(one_column(pd.Categorical(["z", "m"], ["z", "a", "m"]))),
        pl.DataFrame({"a": ["z", "m"]}, {"a": pl.Enum(["z", "a", "m"])}),
    ],
)
def test_the_vocabulary_is_sorted_and_has_declared_levels(X):
    schema, cells = learn(X)
    assert (schema.columns[0].levels, schema.n_levels.tolist()) == (("a", "m", "z"), [3])
    assert_array_equal(cells, [[2], [1]])


def test_a_polars_categorical_takes_no_levels_from_other_columns():
    X = pl.DataFrame({"a": ["y", "x", None], "b": ["q", "p", "q"]}).cast(pl.Categorical)
    schema, cells = learn(X, "from_dtype")
    assert [column.levels for column in schema.columns] == [("x", "y"), ("p", "q")]
    assert_array_equal(cells, [[1, 1], [0, 0], [np.nan, 1]])


@pytest.mark.parametrize("form", [pd.DataFrame, pa.table])
def test_an_ordered_category_keeps_its_order(form):
    X = one_column(pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True))
    schema, cells = learn(form(X))
    assert (kinds(schema), schema.n_levels.tolist()) == (["ordinal"], [0])
    assert_array_equal(cells, [[2], [0]])
    assert_array_equal(encode(one_column(["mid", "other"]), schema), [[1], [np.nan]])
    assert schema.columns[0].decode_threshold(1.5) == "mid"


def test_the_bins_of_pandas_cut_are_ordinal():
    X = one_column(pd.cut([15, 3, 100], [0, 5, 20, 100]))
    schema, cells = learn(X)
    assert schema.columns[0].levels == ("(0, 5]", "(5, 20]", "(20, 100]")
    assert_array_equal(encode(X.astype(object), schema), cells)


def test_categories_match_by_value(convert):
    schema, _ = learn(one_column([30, 10, 20]), ["a"])
    later = convert(one_column([20.0, np.nan, 15.0, 10.0]))
    assert_array_equal(encode(later, schema), [[1], [np.nan], [-1], [0]])
    recoded = one_column(pd.Categorical([10, 30], ["unused", 30, 10]))
    assert_array_equal(encode(recoded, schema), [[0], [2]])


def test_columns_match_by_name_and_extra_ones_are_ignored(convert):
    schema, cells = learn(FRAME)
    later = FRAME[FRAME.columns[::-1]].assign(extra=[[1], [2], [3]])
    assert_array_equal(encode(convert(later), schema), cells)


def test_an_absent_column_is_named(convert):
    with pytest.raises(ValueError, match=r"lacks the column 'size'.* Is 'Size' meant"):
        encode(convert(FRAME.rename(columns={"size": "Size"})), learn(FRAME)[0])


def test_a_duplicated_column_is_named():
    twice = FRAME[[*FRAME, "size"]]
    with pytest.raises(ValueError, match="Column 'size' is duplicated"):
        learn(twice)
    with pytest.raises(ValueError, match="Column 'size' is duplicated"):
        encode(twice, learn(FRAME)[0])
    with pytest.raises(ValueError, match="'a'"):
        learn(pa.table([[1], [2]], names=["a", "a"]))
    assert encode(twice, learn(FRAME[["count"]])[0]).shape == (3, 1)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ([1, 2], ["3", "n/a"], r"was numeric in fit, but here holds the text 'n/a' \(row 1\)"),
        ([1, 2], ["1", "2"], r"was numeric .* the text '1' \(row 0\)"),
        (["1", "x"], [None, 1], r"was nominal \(text\) .* the number 1"),
        (["True", "x"], [True], "the boolean True"),
        ([True, False], ["yes"], "was boolean .* the text 'yes'.* to booleans"),
        ([1, 2], VALUES["day"], "was numeric .* the date 2024-02-29"),
        (VALUES["day"], ["01/02/2024"], "held dates .* the text '01/02/2024'.*ISO 8601"),
        (VALUES["day"], [5], "was date .* the number 5"),
        (VALUES["moment"], VALUES["wait"], "was datetime .* the duration"),
        (VALUES["moment"], VALUES["zoned"], "was datetime .* without a time zone"),
        (VALUES["zoned"], VALUES["moment"], "was datetime .* with a time zone"),
    ],
)
def test_a_change_of_kind_is_named_and_shown(convert, before, after, message):
    with pytest.raises(ValueError, match=f"Column 'a' .*{message}"):
        encode(convert(one_column(after)), learn(one_column(before))[0])


def test_an_unsupported_type_is_named_and_shown(convert):
    with pytest.raises(TypeError, match=r"Column 'a' holds \[1.*unsupported type"):
        learn(convert(one_column([None, [1, 2]])))


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match="Collect or compute it first"):
        encode(pl.LazyFrame({"a": [1]}), learn([[1]])[0])


def test_reading_by_position_is_announced():
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        assert_array_equal(encode(np.ones((1, 1)), learn(one_column([1]))[0]), [[1]])
    with pytest.warns(UserWarning, match="X has feature names"):
        assert_array_equal(encode(one_column([2]), learn([[1]])[0]), [[2]])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*map(str, range(40)), "?"] * 3, r"such as '\?'.* look like numbers"),
        ([f"{i},5" for i in range(40)] * 3, "such as '0,5'.* look like numbers"),
        ([f"{i}.5" for i in range(40)], "look like numbers"),
        ([f"user {i}" for i in range(40)], "in nearly every row"),
        ([f"2024-01-{day:02}" for day in range(1, 30)] * 3, "dates as text"),
        ([f"{day}.1.2024 08:00" for day in range(1, 30)] * 3, "dates as text"),
        (["good", "good ", "bad"], "both 'good' and 'good '"),
        (["Z\u00fcrich", "Zu\u0308rich"], "look alike"),
    ],
)
def test_doubtful_text_gets_one_warning(convert, values, message):
    with pytest.warns(UserWarning, match=f"Column 'a' .*{message}") as caught:
        schema, _ = learn(convert(one_column(values)))
    assert [warning.filename.endswith("support.py") for warning in caught] == [True]
    with warnings.catch_warnings(action="error", category=UserWarning):
        encode(convert(one_column(values)), schema)
        learn(one_column(values, "category"))
        learn(one_column(values), ["a"])


@pytest.mark.parametrize("values", [["1", "2", "3+"] * 50, [f"N{i}" for i in range(50)] * 3])
def test_ordinary_categories_get_no_warning(values):
    assert learn(one_column(values))[0].n_levels[0] == len(set(values))


@pytest.mark.parametrize("spelling", [" New York", "new york", "New\u00a0York"])
def test_another_spelling_of_a_known_level_is_unseen_but_not_silently(spelling):
    schema, _ = learn(one_column(["New York", "Oslo"]))
    with pytest.warns(UserWarning, match="Column 'a' holds .* It did see 'New York'"):
        assert_array_equal(encode(one_column([spelling, "Oslo"]), schema), [[-1], [1]])
    assert_array_equal(encode(one_column(["Rome"]), schema), [[-1]])


CODED = pd.DataFrame({"zip": [7, 5], "age": [30, 40], "grade": pd.Categorical([2, 1])})


@pytest.mark.parametrize(
    ("categorical", "expected"),
    [
        ("auto", [0, 0, 2]),
        ("from_dtype", [0, 0, 2]),
        ("all", [2, 2, 2]),
        (None, [0, 0, 0]),
        ([], [0, 0, 0]),
        (["zip"], [2, 0, 0]),
        (CODED.columns[:2], [2, 2, 0]),
        (np.array([2, 0]), [2, 0, 2]),
        ({1}, [0, 2, 0]),
        ([False, True, False], [0, 2, 0]),
        (CODED.dtypes == "category", [0, 0, 2]),
    ],
)
def test_categorical_features_chooses_the_nominal_columns(categorical, expected):
    schema, cells = learn(CODED, categorical)
    assert schema.n_levels.tolist() == expected
    ordered = schema.n_levels == 0
    assert_array_equal(cells[:, ordered], CODED.to_numpy(float)[:, ordered])
    assert_array_equal(encode(CODED, schema), cells)


@pytest.mark.parametrize(
    ("X", "categorical", "message"),
    [
        (CODED, ["Zip"], "'Zip', which is not a column"),
        (CODED.to_numpy(), ["zip"], "X has no column names"),
        (CODED, [3], "index 3"),
        (CODED, [-1], "index -1"),
        (CODED, [0.5], "holds 0.5"),
        (CODED, [True], "mask of 1 entry,"),
        (CODED, "zip", "must be one of"),
        (FRAME, None, "Column '天气' holds the text '晴朗'"),
        (FRAME, "from_dtype", "Column '天气' holds the text '晴朗'"),
    ],
)
def test_bad_categorical_features_are_refused(X, categorical, message):
    with pytest.raises(ValueError, match=message):
        learn(X, categorical)


def test_too_many_levels_are_refused(monkeypatch):
    monkeypatch.setattr(columns, "MAX_LEVELS", 2)
    with pytest.raises(ValueError, match="Column 'a' has 3 levels, and the limit is 2"):
        learn(one_column(["a", "b", "c"]))


@pytest.mark.parametrize(("in_fit", "later"), [("f8", "f4"), ("f4", "f8")])
def test_a_fraction_is_one_level_in_float32_and_float64(convert, in_fit, later):
    schema, _ = learn(one_column([0.1, 1 / 3, 2.0], in_fit), "all")
    cells = encode(convert(one_column([1 / 3, 2.0, 0.1, 0.2, None], later)), schema)
    assert_array_equal(cells[:, 0], [1, 2, 0, -1, np.nan])


def test_levels_that_are_merely_close_stay_apart():
    schema, _ = learn(one_column([0.1, 0.3, 0.3 + 1e-12, 0.5, 123456792.0]), "all")
    later = [0.1 + 1e-12, float(np.float32(0.3)), 0.5 + 1e-12, 123456789.0]
    assert (encode(one_column(later), schema) == -1).all()


@pytest.mark.parametrize(("in_fit", "later"), [(int, float), (float, int)])
def test_bins_are_matched_whatever_the_type_of_their_edges(in_fit, later):
    schema, _ = learn(one_column(pd.cut([1, 15], np.array([0, 10, 20], in_fit))))
    binned = one_column(pd.cut([15, 1, 25], np.array([0, 10, 20, 30], later)))
    assert_array_equal(encode(binned, schema)[:, 0], [1, 0, np.nan])


@pytest.mark.parametrize("scale", [2, 9, 18, 30])
@pytest.mark.parametrize("table", [pa.table, pl.DataFrame])
def test_a_decimal_becomes_the_nearest_float(table, scale):
    values = [Decimal(i).scaleb(-scale) for i in [*range(-200, 200), 10**15 - 1]]
    assert learn(table({"a": values}))[1][:, 0].tolist() == list(map(float, values))


@pytest.mark.parametrize("name", ["*", "^a$", ""])
@pytest.mark.parametrize("column", VALUES)
def test_a_polars_name_is_never_a_pattern(name, column):
    cells = learn(
        pl.DataFrame([pl.Series(VALUES[column]).alias(name), pl.Series("b", list("abc"))])
    )[1]
    assert_array_equal(cells[:, 0], learn(FRAME[[column]])[1][:, 0])


@pytest.mark.parametrize("index", [pa.int8(), pa.uint64()])
def test_arrow_chunks_may_have_more_levels_than_one_can_count(index):
    texts = [f"level {i:03}" for i in range(200)]
    codes = pa.array(range(100), index)
    chunks = [pa.DictionaryArray.from_arrays(codes, part) for part in (texts[:100], texts[100:])]
    assert learn(pa.table({"a": pa.chunked_array(chunks)}))[1][:, 0].tolist() == list(range(200))


def test_arrow_may_repeat_a_name_that_the_model_does_not_use():
    table = pa.table([[5], [1], [6]], names=["b", "a", "b"])
    assert encode(table, learn(one_column([1, 2]))[0]).tolist() == [[1]]
    with pytest.raises(ValueError, match="Column 'b' is duplicated"):
        learn(table)
    with pytest.raises(TypeError, match="RecordBatchReader is lazy"):
        encode(table.to_reader(), learn(one_column([1, 2]))[0])


@pytest.mark.parametrize("values", [[2**60, 2**60 + 1], [True, False], ["a", 0]])
def test_sparse_columns_of_several_types_are_read_as_dense_ones(values):
    dense = pd.DataFrame({"a": values, "b": [0.0, 1.5]})
    thin = dense.astype({name: pd.SparseDtype(t, t.type(0)) for name, t in dense.dtypes.items()})
    assert_array_equal(learn(thin)[1], learn(dense)[1])


@pytest.mark.parametrize("ordered", [False, True])
def test_chunks_of_arrow_dictionaries_may_have_a_null_entry(ordered):
    def column(*chunks):
        arrays = [
            pa.DictionaryArray.from_arrays(pa.array(indices, pa.int8()), entries, ordered=ordered)
            for indices, entries in chunks
        ]
        return pa.table({"x": pa.chunked_array(arrays)})

    X = column(([2, 1, 0, None], ["b", None, "a"]), ([0, 1, 2], [None, "a", "c"]), ([0], ["c"]))
    plain = column(([1, None, 0, None, None, 1, 2, 2], ["b", "a", "c"]))
    y = [0, 1, 2, 1, 1, 0, 3, 3]
    model, expected = (DecisionTreeRegressor().fit(table, y) for table in (X, plain))
    assert model.schema_.to_json() == expected.schema_.to_json()
    assert model.predict(X).tolist() == y
    assert model.predict(column(([0], pa.nulls(1)), ([1], pa.nulls(2)))).tolist() == [1, 1]


@pytest.mark.parametrize("copies", [1, 100])
def test_short_and_long_polars_frames_of_numbers_are_read_alike(copies):
    columns = {"flag": [True, None], "count": [None, 3], "size": [0.1, None]}
    frame = pl.DataFrame({k: v * copies for k, v in columns.items()}).cast({"size": pl.Float32})
    expected = [[1, np.nan, float(np.float32(0.1))], [np.nan, 3, np.nan]] * copies
    np.testing.assert_array_equal(encode(frame, learn(frame)[0]), expected)
