from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from dtree_fast._data.schema import Column

from .support import LIBRARIES, encode, learn, one_column

NOW = pd.Timestamp("2025-06-01").as_unit("ns")
RISING = {
    "int64": np.arange(4) + 2**62,
    "negative": np.arange(4) + -(2**63),
    "uint64": np.arange(4, dtype="u8") + np.uint64(2**64 - 4),
    "sentinel": np.array([-(2**63), 0, 1, 2]),
    "zero_and_ids": np.array([0, 2**60, 2**60 + 1, 2**60 + 2]),
    "past_float32": np.arange(4, dtype="i4") + 2**24,
    "nanoseconds": NOW + pd.to_timedelta(np.arange(4)),
    "zoned": (NOW + pd.to_timedelta(np.arange(4))).tz_localize("Europe/Rome"),
    "durations": pd.to_timedelta(np.arange(4) + 2**60),
    "end_of_time": np.array(["2020-01-01", "2020-01-02", "2021-01-01", "9999-12-31"], "M8[s]"),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("case", RISING)
def test_values_that_differ_stay_different_and_in_order(case, library):
    X = LIBRARIES[library](one_column(RISING[case]).assign(b=0.5))
    schema, cells = learn(X)
    assert (np.diff(cells[:, 0]) > 0).all()
    assert_array_equal(encode(one_column(RISING[case]).assign(b=0.5), schema), cells)


@pytest.mark.parametrize(
    "X",
    [
        [[2**62, 0.5], [2**62 + 1, 0.5]],
        [[10**30], [10**30 + 1], [None]],
        one_column([2**62, 2**62 + 1, None], "Int64"),
        pl.DataFrame({"a": [2**62, 2**62 + 1, None]}),
        pl.DataFrame({"a": [Decimal(10**20), Decimal(10**20 + 1)]}),
        pl.DataFrame({"a": [Decimal("0.10"), Decimal("0.11")]}),
    ],
)
def test_exact_numbers_beside_floats_and_gaps_stay_different(X):
    cells = learn(X)[1]
    assert cells[0, 0] < cells[1, 0]


@pytest.mark.parametrize(
    "X",
    [
        np.array([[-(2**63)], [1 - 2**63], [2**63 - 2], [2**63 - 1]]),
        sparse.csr_array(np.array([[2**62], [2**62 + 1]])),
        [[Decimal("1.00000000000000000001")], [Decimal("1.00000000000000000002")]],
        [[2**62], [2**62 + 1], [0.5]],
    ],
)
def test_values_that_cannot_be_kept_apart_are_refused(X):
    with pytest.raises(ValueError, match=r"Column 0 holds .* cannot keep apart"):
        learn(X)


def test_ordinary_numbers_have_no_origin():
    assert learn(np.array([[2**53], [-5]]))[0].is_plain


@given(st.integers(-(2**63), 2**63 - 1), st.integers(-(2**62), 2**62), st.sampled_from([0, 0.5]))
def test_a_decoded_threshold_divides_integers_as_the_encoded_one_does(origin, count, half):
    threshold = float(count) + half
    last = Column(origin=origin or 1).decode_threshold(threshold) - (origin or 1)
    assert float(last) <= threshold < float(last + 1)


@pytest.mark.parametrize("fit_unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("later_unit", ["s", "ms", "us", "ns"])
def test_units_and_zones_compare_as_instants(fit_unit, later_unit):
    def moments(unit, zone):
        steps = pd.to_timedelta([-1, 0, 1, 2], unit=unit)
        return one_column((NOW.tz_localize("UTC") + steps).tz_convert(zone).as_unit(unit))

    first, later = moments(fit_unit, "Asia/Shanghai"), moments(later_unit, "America/New_York")
    schema, cells = learn(first)
    later_cells = encode(later, schema)[:, 0]
    for value, cell in zip(first["a"], cells[:, 0], strict=True):
        assert_array_equal(later_cells <= cell, later["a"] <= value)
        bound = pd.Timestamp(schema.columns[0].decode_threshold(cell))
        assert (bound if bound.tz else bound.tz_localize("UTC")) == value


def test_far_times_do_not_wrap_around_in_a_finer_unit():
    schema, cells = learn(one_column(RISING["nanoseconds"]))
    far = encode(one_column(np.array(["1000-01-01", "9999-01-01"], "M8[s]")), schema)
    assert far[0] < cells.min() < cells.max() < far[1]


def test_a_date_meets_its_midnight():
    days = pl.DataFrame({"a": [date(2020, 1, 1), date(2020, 1, 4)]})
    for categorical in ("auto", "all"):
        schema, cells = learn(days, categorical)
        assert_array_equal(encode(one_column([datetime(2020, 1, 4)]), schema), cells[1:])
    schema, cells = learn(days)
    assert schema.columns[0].decode_threshold(cells.mean()) == date(2020, 1, 2)
