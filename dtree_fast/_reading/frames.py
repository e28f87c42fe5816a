"""Columns of pandas, Polars and Arrow as cells.

narwhals reads what it can. It has no call that factorises text, does not see into pandas's
object columns and costs too much a column for pandas, so those use each library's own calls.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import get_pandas, get_polars, get_pyarrow
from numpy.typing import NDArray

from .. import _values
from .cells import Cells, Levels, Numbers, Times, plain_values, read_array, unsupported

# Up to here, one call that copies a numeric frame is quicker than a call for each column.
_SHORT = 4096
# Up to here, Python's objects are quicker to factorise than Polars's text.
_TINY = 512


class Frame:
    """A table whose columns each have their own type."""

    def __init__(self, frame: Any, labels: Sequence[Any], n_rows: int) -> None:
        self.frame, self.labels, self.n_rows = frame, labels, n_rows

    def column(self, position: int, where: str) -> Cells:
        return read_array(self.frame[self.labels[position]], where)

    def matrix(self, positions: list[int] | None) -> tuple[Any, list[int]] | None:
        """Some or all columns as one matrix, and which are boolean, if that is the best way."""
        return None


class _PandasFrame(Frame):
    def column(self, position: int, where: str) -> Cells:
        return read_series(self.frame.iloc[:, position], where)

    def matrix(self, positions: list[int] | None) -> tuple[Any, list[int]] | None:
        frame = self.frame if positions is None else self.frame.iloc[:, positions]
        dtypes = frame.dtypes.tolist()
        distinct = set(dtypes)
        if all(isinstance(d, get_pandas().SparseDtype) and d.fill_value == 0 for d in distinct):
            return frame.sparse.to_coo(), []
        if self.n_rows > _SHORT or not all(
            isinstance(d, np.dtype) and d.kind in "biuf" and d.itemsize <= 8 for d in distinct
        ):
            return None
        if len(distinct) == 1:
            return frame.to_numpy(), []
        booleans = [j for j, dtype in enumerate(dtypes) if dtype.kind == "b"]
        return _if_exact(frame.to_numpy(np.float64), booleans)


class _NarwhalsFrame(Frame):
    def column(self, position: int, where: str) -> Cells:
        return _read_narwhals(self.frame.get_column(self.labels[position]), where)

    def matrix(self, positions: list[int] | None) -> tuple[Any, list[int]] | None:
        if self.n_rows > _SHORT or not self.frame.implementation.is_polars():
            return None
        pl, frame = get_polars(), self.frame.to_native()
        frame = frame if positions is None else frame[:, positions]
        # Polars gives a mixture of these a type that holds them all, with NaN for null.
        if not set(map(type, frame.dtypes)) <= {pl.Float64, pl.Float32, pl.Int64, pl.Int32}:
            return None
        return _if_exact(frame.to_numpy(), [])


def _if_exact(matrix: NDArray[Any], booleans: list[int]) -> tuple[Any, list[int]] | None:
    return None if (np.abs(matrix) >= 2.0**53).any() else (matrix, booleans)


def as_frame(table: Any) -> Frame | None:
    """A data frame or structured array as a `Frame`, and anything else as None."""
    if isinstance(table, np.ndarray):
        names = table.dtype.names
        return Frame(table, names, len(table)) if names and table.ndim == 1 else None
    if isinstance(table, (list, tuple)):
        return None
    if (pd := get_pandas()) and isinstance(table, pd.DataFrame):
        return _PandasFrame(table, table.columns.tolist(), len(table))
    if (pa := get_pyarrow()) and isinstance(table, pa.RecordBatch):
        table = pa.Table.from_batches([table])
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"A {type(table).__name__} is lazy, and its rows are needed in memory. "
            "Collect or compute it first."
        )
    return (
        _NarwhalsFrame(frame, frame.columns, len(frame))
        if isinstance(frame, nw.DataFrame)
        else None
    )


def is_series(column: Any) -> bool:
    """Whether this is one column in a frame library's own form."""
    pd, pl, pa = get_pandas(), get_polars(), get_pyarrow()
    return bool(
        (pd and isinstance(column, (pd.Series, pd.Index, pd.api.extensions.ExtensionArray)))
        or (pl and isinstance(column, pl.Series))
        or (pa and isinstance(column, (pa.Array, pa.ChunkedArray)))
    )


def read_series(column: Any, where: str) -> Cells:
    """The cells of a column that `is_series`."""
    if (pa := get_pyarrow()) and isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    if not hasattr(column, "isna"):
        return _read_narwhals(nw.from_native(column, series_only=True), where)
    pd, dtype = get_pandas(), column.dtype
    if isinstance(dtype, np.dtype):
        return read_array(column.to_numpy(), where)
    array = getattr(column, "array", column)
    if isinstance(dtype, pd.CategoricalDtype):
        values = plain_values(dtype.categories.tolist(), where)
        return Levels(array.codes, values, True, bool(dtype.ordered))
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return read_series(array.__arrow_array__(), where)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Times(array.tz_convert(None).to_numpy(), _values.name_of_zone(dtype.tz))
    if isinstance(dtype, pd.PeriodDtype):
        return Times(array.to_timestamp().to_numpy())
    if isinstance(array, (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)):
        return Numbers(array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), array.isna())
    return read_array(np.asarray(array), where)


def _read_narwhals(series: nw.Series[Any], where: str) -> Cells:
    native, library = series.to_native(), series.implementation
    if library.is_pandas_like():
        return read_series(series.to_pandas(), where)
    dtype = series.dtype
    if dtype.is_float():
        return Numbers(series.to_numpy())
    if isinstance(dtype, (nw.String, nw.Categorical, nw.Enum)):
        return _arrow_levels(native, where) if library.is_pyarrow() else _polars_levels(native)
    if isinstance(dtype, nw.Datetime):
        return Times(series.to_numpy(), _values.name_of_zone(dtype.time_zone))
    if isinstance(dtype, (nw.Date, nw.Duration)):
        return Times(series.to_numpy())
    if isinstance(dtype, nw.Boolean) or (
        dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)
    ):
        if not series.null_count():
            return Numbers(series.to_numpy())
        filled = series.fill_null(False if isinstance(dtype, nw.Boolean) else 0)
        return Numbers(filled.to_numpy(), series.is_null().to_numpy())
    if isinstance(dtype, nw.Decimal):
        scale = (native.type if library.is_pyarrow() else native.dtype).scale
        numbers = series.cast(nw.Float64).to_numpy()
        if not (np.abs(numbers) >= 10.0 ** (15 - scale)).any():  # float64 holds 15 digits.
            return Numbers(numbers)
    if dtype.is_nested() or isinstance(dtype, (nw.Binary, nw.Time)):
        if present := series.drop_nulls().head(1).to_list():
            raise unsupported(where, str(dtype), present[0])
    return read_array(np.fromiter(series.to_list(), object, len(series)), where)


def _arrow_levels(chunks: Any, where: str) -> Levels:
    is_category = get_pyarrow().types.is_dictionary(chunks.type)
    array = (chunks if is_category else chunks.dictionary_encode()).combine_chunks()
    indices = array.indices
    if indices.null_count:
        indices = indices.cast("int32").fill_null(-1)
    values = (
        plain_values(array.dictionary.to_numpy(zero_copy_only=False).tolist(), where)
        if (not is_category)
        else plain_values(array.dictionary.to_pylist(), where)
    )
    return Levels(indices.to_numpy(), values, is_category, is_category and chunks.type.ordered)


def _polars_levels(series: Any) -> Levels:
    pl, is_category = get_polars(), series.dtype != get_polars().String
    if not isinstance(series.dtype, pl.Enum):
        if len(series) <= _TINY:
            cells = read_array(np.array(series.to_list(), object), "")
            if isinstance(cells, Levels):
                return cells._replace(is_category=is_category)
        # A Categorical's own list of categories is shared with unrelated columns.
        series = series.cast(pl.Enum(series.unique().drop_nulls().cast(pl.String)))
    codes = series.to_physical()
    if codes.null_count():
        codes = codes.cast(pl.Int32).fill_null(-1)
    return Levels(codes.to_numpy(), series.dtype.categories.to_list(), is_category)
