"""Arrays, lists of rows and sparse matrices, checked and in the form that the rest expects."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._core.data.encode import is_canonical
from ..._utils.limits import MAX_COLUMNS, MAX_ROWS, check_limit
from ..._utils.plurals import counted
from .cells import too_close
from .numbers import exact_floats, may_be_rounded, merged_pair


def as_array(values: Any, subject: str) -> NDArray[Any]:
    """Anything array-like as an array, in which each value of a list keeps its own type."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.ma.MaskedArray(np.asarray(values.data), np.ma.getmaskarray(values))
    is_list = isinstance(values, (list, tuple))
    if isinstance(values[0] if is_list and values else values, Mapping):
        raise TypeError(f"{subject} is a dict or a list of dicts. Pass a list or a data frame.")
    if not is_list:
        return np.asarray(values)
    is_nested = len(values) > 0 and isinstance(values[0], (list, tuple))
    first = values[0] if is_nested else values[:1]
    if not any(isinstance(value, str) for value in first):
        try:
            array = np.asarray(values)
        except ValueError:
            pass  # Ragged. The array of objects shows where.
        else:
            # NumPy turns numbers beside text into text, and integers beside floats into floats.
            if array.dtype.kind in "biu" or (array.dtype.kind == "f" and not may_be_rounded(array)):
                return array
            if array.dtype.kind in "Mm" and isinstance(values[0], (np.ndarray, np.generic)):
                return array
    array = np.array(values, object)
    if array.ndim == 1 and len(array) and isinstance(array[0], (list, tuple, np.ndarray)):
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in array]
        row = next((i for i, length in enumerate(lengths) if length != lengths[0]), 0)
        raise ValueError(
            f"The rows of {subject} differ in length: row 0 has {counted(lengths[0], 'value')}, "
            f"and row {row} has {lengths[row]:,}. Use None for a missing value."
        )
    return array


def refuse_near_table(X: Any) -> None:
    """Name what is often passed in place of a table, where advice to reshape would not help."""
    if isinstance(X, (str, bytes, PathLike)):
        given, advice = "text or a path", "Read it first, as with json.loads or pandas.read_csv."
    elif isinstance(X, Iterator):
        given, advice = "an iterator", "Collect its rows first, as with list(X)."
    elif type(X).__name__ == "Series":
        given = "a Series"
        advice = (
            "Reshape your data with X.to_frame() if it is one column, or pass pandas's "
            "X.to_dict() if it is one row."
        )
    else:
        return
    raise ValueError(f"Expected 2D array, got {given} instead: X needs rows and columns. {advice}")


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected 2D array, got {f'{len(shape)}D' if shape else 'scalar'} array instead: X "
            f"has the shape {shape}, and needs rows and columns. Reshape your data with "
            "reshape(-1, 1) if it is one column, or with reshape(1, -1) if it is one row."
        )
    if not (0 < shape[0] <= MAX_ROWS and 0 < shape[1] <= MAX_COLUMNS):
        check_limit("X", shape[0], "rows", MAX_ROWS)
        check_limit("X", shape[1], "columns", MAX_COLUMNS)
        raise ValueError(
            f"X is empty. Found array with 0 {'feature' if shape[0] else 'sample'}(s) "
            f"(shape={shape}) while a minimum of 1 is required."
        )


def canonical_sparse(matrix: Any) -> Any:
    """A valid CSR or CSC matrix of floats, sorted and without duplicates. It may be `matrix`."""
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"Complex data not supported: the sparse X has the type {matrix.dtype}.")
    try:
        matrix = _compressed(matrix)
    except ValueError as error:
        raise ValueError(f"The sparse matrix X is damaged: {error}. Build it again.") from None
    floats = exact_floats(matrix.data)
    if floats is None:
        _check_apart(matrix)
        floats = matrix.data.astype(np.float64)
    return (
        matrix if floats is matrix.data else _rebuilt(matrix, floats, matrix.indices, matrix.indptr)
    )


def _rebuilt(matrix: Any, *arrays: NDArray[Any]) -> Any:
    return (sparse.csr_array if matrix.format == "csr" else sparse.csc_array)(arrays, matrix.shape)


def _compressed(matrix: Any) -> Any:
    # SciPy's conversions trust the indices, so those are checked first.
    if matrix.format == "coo":
        matrix = sparse.coo_array((matrix.data, matrix.coords), matrix.shape)
    elif matrix.format == "bsr":
        matrix = matrix.copy()
        matrix.check_format()
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    n_lines, index_limit = matrix.shape[:: 1 if matrix.format == "csr" else -1]
    data, indices, starts = matrix.data, matrix.indices, matrix.indptr
    if starts.shape != (n_lines + 1,) or data.shape != indices.shape or data.ndim != 1:
        raise ValueError("its arrays do not match its shape")
    dtype = np.int32 if starts.dtype == indices.dtype == np.int32 else np.int64
    indices, starts = (np.require(array, dtype, ("C", "A")) for array in (indices, starts))
    # The matrix's own flag goes stale when its arrays are edited.
    if is_canonical(starts, indices, index_limit) and starts[-1] == len(data):
        return matrix
    matrix = _rebuilt(matrix, data.copy(), indices.copy(), starts.copy())
    matrix.sum_duplicates()
    return matrix


def _check_apart(matrix: Any) -> None:
    """Refuse values that share a column and differ, but would become the same float."""
    if merged_pair(matrix.data) is None:
        return
    matrix = matrix.tocsc()
    for index in np.flatnonzero(np.diff(matrix.indptr) > 1):
        stored = matrix.data[matrix.indptr[index] : matrix.indptr[index + 1]]
        if (pair := merged_pair(stored)) is not None:
            raise too_close(f"Column {index}", *pair)
