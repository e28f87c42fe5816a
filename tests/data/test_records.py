"""Records give the answers of the frame that they came from."""

import json
import warnings
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import dtree_fast as dt

from ..models import RECIPES, answers, fitted, mixed_table, new_rows
from .support import LIBRARIES, encode, learn, one_column


def as_json(frame, unit="us"):
    """What a web handler gets: null for a gap, and text for a time."""
    options = {"date_format": "iso", "date_unit": unit, "double_precision": 15}
    return json.loads(frame.to_json(orient="records", **options))


def as_columns(records):
    return {key: [record[key] for record in records] for key in records[0]}


@pytest.mark.parametrize("name", RECIPES)
def test_records_get_the_answers_of_their_frame(name):
    model, X = fitted(name), new_rows()[:100].round({"income": 6})
    records, expected = as_json(X), answers(model, X)
    assert_array_equal(answers(model, records), expected)
    assert_array_equal(answers(model, as_columns(records)), expected)
    assert_array_equal(answers(model, records[:5]), expected[:5])
    assert_array_equal(np.concatenate([answers(model, record) for record in records]), expected)
    assert_array_equal(model.apply(records), model.apply(X))
    assert list(map(repr, dt.explain(model, records))) == list(map(repr, dt.explain(model, X)))


@pytest.mark.parametrize(
    "describe",
    [
        lambda model, X, y: dt.leaf_report(model, X, y).to_frame().to_csv(),
        lambda model, X, y: dt.contributions(model, X).to_frame().to_csv(),
        lambda model, X, y: dt.draw(model, X).to_html(),
        lambda model, X, y: dt.to_sklearn(model).predict(X).tolist(),
        lambda model, X, y: str(dt.measures.node_split_table(model, X, y)),
    ],
    ids=["leaf_report", "contributions", "draw", "to_sklearn", "node_split_table"],
)
def test_functions_that_take_x_take_records(describe):
    X, y, _ = mixed_table()
    model, X = fitted("best_first"), X.round({"income": 6})
    records, expected = as_json(X), describe(model, X, y)
    assert describe(model, records, y) == describe(model, as_columns(records), y) == expected


def test_fit_prune_and_score_take_records():
    X, y, _ = mixed_table()
    expected = dt.DecisionTreeClassifier(pruning="cost_complexity").fit(X, y)
    for records in (X.to_dict("records"), X.to_dict("list"), X.to_dict("series")):
        model = dt.DecisionTreeClassifier(pruning="cost_complexity").fit(records, y)
        assert model.feature_names_in_.tolist() == list(X)
        assert model.score(records, y) == model.score(X, y)
        pruned = (model.prune("reduced_error", rows, y) for rows in (records, X))
        assert len(set(map(dt.export_text, pruned))) == 1
    # Only a series keeps the order of an ordered category.
    assert dt.export_text(model) == dt.export_text(expected)


STAMPS = pd.to_datetime(["1969-12-31 23:59:59.000001", None, "2024-02-29 08:30:00.250000"])
NANOS = STAMPS.as_unit("ns")[1:] + pd.Timedelta(7, "ns")
COLUMNS = {
    "floats": [0.1, None, -2.5],
    "integers": pd.array([3, None, -7], "Int64"),
    "large": [2**62, 2**62 + 1, 2**62 + 5],
    "booleans": pd.array([True, None, False], "boolean"),
    "text": ["北京", None, ""],
    "numbered": pd.Categorical([10, None, 30]),
    "ordinal": pd.Categorical(["S", None, "L"], ["S", "M", "L"], ordered=True),
    "dates": [date(2024, 2, 29), None, date(1950, 1, 1)],
    "date_levels": pd.Categorical(STAMPS),
    "stamps": STAMPS,
    "zoned": STAMPS.tz_localize("Asia/Shanghai"),
    "nanoseconds": NANOS,
    "zoned_nanoseconds": NANOS.tz_localize("Europe/Oslo"),
    "durations": pd.to_timedelta(["1 day 2h", None, "-1500ms"]),
}
WRITTEN = {
    "zoned_nanoseconds": [None, "2024-02-29T15:30:00.250000007+08:00"],
    "durations": ["P1DT2H", None, "-PT1.5S"],
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_few_rows_are_encoded_as_many_are(kind):
    X = one_column(COLUMNS[kind])
    schema, expected = learn(X)
    records = [{"a": text} for text in WRITTEN[kind]] if kind in WRITTEN else as_json(X, "ns")
    for rows in (records, X.to_dict("records")):
        assert_array_equal(encode(rows, schema), expected)
        assert_array_equal(encode(rows * 20, schema), np.tile(expected, (20, 1)))
        assert_array_equal(np.vstack([encode(row, schema) for row in rows]), expected)
    for convert in LIBRARIES.values():
        assert_array_equal(encode(convert(X), schema), expected)
        many = X.iloc[list(range(len(X))) * 20].reset_index(drop=True)
        assert_array_equal(encode(convert(many), schema), np.tile(expected, (20, 1)))


ODD_VALUES = [
    *(None, float("nan"), float("inf"), True, 0, 10, 10.0, 2**53 + 1, 10**400, [1], {"b": 1}),
    *("", "10", "S", "s", "XL", "2024-02-29", "2024-02-29T08:30:00.2500001", "P1D", "P1M"),
    *("2024-02-29T08:30:00Z", "2024-02-30", date(2024, 2, 29), timedelta(1), np.float32(0.1)),
    *(datetime(2024, 2, 29, 0, 0, 1), datetime(2024, 2, 29, tzinfo=UTC)),
]


@pytest.mark.parametrize("kind", COLUMNS)
def test_the_shortcuts_agree_with_the_rules_on_any_value(kind):
    schema = learn(one_column(COLUMNS[kind]))[0]

    def outcome(rows):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                return repr(encode(rows, schema)[0]), [str(w.message) for w in caught]
            except ValueError as error:
                return str(error)

    for value in ODD_VALUES:
        assert outcome([{"a": value}]) == outcome([{"a": value}] * 20), value


@pytest.fixture(scope="module")
def stump():
    X = {"age": [20, 30, 40, 50], "home": ["a", "b", "a", "b"], "joined": [date(2020, 1, 1)] * 4}
    return dt.DecisionTreeClassifier().fit(X, ["no", "no", "yes", "yes"])


@pytest.mark.parametrize("copies", [1, 20])
def test_untested_columns_may_be_absent_and_other_keys_are_ignored(stump, copies):
    rows = [{"age": 45, "tags": ["x"]}, defaultdict(int, age=25), {"home": "a", "age": 50}]
    assert stump.predict(rows * copies).tolist() == ["yes", "no", "yes"] * copies
    assert list(rows[1]) == ["age"]
    assert stump.predict(rows[0]).tolist() == ["yes"]
    assert stump.predict({"age": [45, 25], "request": 7}).tolist() == ["yes", "no"]


@pytest.mark.parametrize("n_rows", [3, 40])
@pytest.mark.parametrize("kinds", ["auto", "all"])
@pytest.mark.parametrize(
    "as_table", [pd.DataFrame, pl.DataFrame, pa.table, lambda c: pd.DataFrame(c, dtype="category")]
)
def test_a_frame_takes_times_as_text_as_records_do(as_table, kinds, n_rows):
    days = pd.date_range("2024-01-01", periods=40, freq="25h")
    for times in (days, days.normalize(), days.tz_localize("Asia/Shanghai"), days - days[0]):
        model = dt.DecisionTreeRegressor(categorical_features=kinds).fit({"t": times}, range(40))
        texts = [time.isoformat() for time in times[:n_rows]]
        assert model.predict(as_table({"t": texts})).tolist() == list(range(n_rows))
        gap = model.predict(as_table({"t": [texts[0], None]}))[1]
        assert gap == model.predict({"t": None})[0]


def test_a_column_that_only_a_surrogate_tests_is_needed():
    X = {"a": range(20), "b": [0, 1, 2, 30, *range(4, 20)]}
    model = dt.DecisionTreeClassifier(missing="surrogate").fit(X, np.arange(20) > 9)
    with pytest.raises(ValueError, match="lacks the key 'b' in row 0"):
        model.predict({"a": None})


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"age": 1}, {"Age": 1}], "lacks the key 'age' in row 1. Is 'Age' meant"),
        ({}, "lacks the key 'age' in row 0"),
        ({"home": ["a", "b"]}, "lacks the key 'age'"),
        ([{"age": 1}, {"age": "1"}], r"'age' was numeric in fit, .* text '1' \(row 1\)"),
        ([{"age": 1}, {"age": 1, "home": 5}], r"'home' was nominal .* number 5 \(row 1\)"),
        ([{"age": 1}, {"age": [1]}], r"'age' \(row 1\) holds \[1\]"),
        ([{"age": 1}, {"age": float("inf")}], r"'age' holds inf \(row 1\)"),
        ({"age": 1, "joined": "01/02/2024"}, r"'joined' .* '01/02/2024' \(row 0\).*ISO 8601"),
        ({"age": 1, "joined": "2024-01-02T00:00Z"}, "'joined' held dates without a time zone"),
        ({"age": 1, "joined": 1704153600}, r"'joined' was date in fit.*\(row 0\)"),
        ({"age": [1, 2], "home": ["a"]}, "'age' has 2 values, and 'home' has 1"),
        ({"age": [1, 2], "home": "a"}, "a list under the key 'age', but a single value under"),
        ({"age": pd.Series([1], [0]), "home": pd.Series(["a"], [1])}, "different indexes"),
        ([{"age": 1}, None], "row 1 is of the type NoneType"),
        ({"age": []}, "X is empty"),
        ([], "X is empty"),
    ],
)
def test_bad_records_are_refused_by_key_and_row(stump, rows, message):
    with pytest.raises((ValueError, TypeError), match=message):
        stump.predict(rows)


def test_every_record_needs_every_key_in_fit():
    with pytest.raises(ValueError, match="lacks the key 'b' in row 0"):
        dt.DecisionTreeClassifier().fit([{"a": 1}, {"a": 2, "b": 3}], [0, 1])


def test_a_forest_needs_the_columns_of_its_latest_fit():
    X = pl.DataFrame({"a": range(40), "b": [0] * 40})
    forest = dt.RandomForestClassifier(5, random_state=0).fit(X, np.arange(40) > 19)
    assert forest.predict([{"a": 0}, {"a": 39}]).tolist() == [False, True]
    forest.fit(X.select(a="b", b="a"), np.arange(40) > 19)
    with pytest.raises(ValueError, match="lacks the key 'b'"):
        forest.predict({"a": 0})
