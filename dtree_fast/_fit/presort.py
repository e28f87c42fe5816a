"""Whether and how to sort the columns before growing."""

from __future__ import annotations

from math import log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.data import presort as kernels
from .._core.data.table import Table
from .._data.sample import SharedSort
from .._utils.progress import Progress
from .._utils.threads import ThreadPool
from .params import GrowParams
from .rows import TrainingRows

# Rough nanoseconds a cell: to sort it once, to keep it sorted for a level, to sort it in a node.
_PRESORT_COST, _PARTITION_COST, _NODE_SORT_COST = 6.0, 0.5, 14.0
_CELLS_PER_CALL = 1 << 17


class SortedColumns(NamedTuple):
    """Each column's cells in order, as the `Entry` of `_core/state.pxd`."""

    entries: NDArray[np.uint64]  # Dense: of shape (n_columns, n_rows). Sparse: the non-zeros.
    n_distinct: NDArray[np.uint32]
    owners: NDArray[np.int32] | None = None  # Sparse: each entry's column,
    zero_ranks: NDArray[np.uint32] | None = None  # and the rank of zero in each column.


def pays_to_presort(rows: TrainingRows, params: GrowParams) -> bool:
    """The tree is the same either way."""
    table = rows.table
    if params.numeric == "random":
        return table.is_sparse and params.max_features >= table.n_columns
    if table.is_sparse and params.missing == "blend":
        return not np.isnan(table.data.data).any()  # Only dense columns can be copied by branch.
    if params.max_features >= table.n_columns or params.missing == "surrogate":
        return True
    depth = min(params.max_depth, log2(min(params.max_leaves or table.n_rows, table.n_rows) + 1))
    kept_sorted = table.n_columns * (_PRESORT_COST / depth + _PARTITION_COST)
    return not table.is_sparse and kept_sorted < params.max_features * _NODE_SORT_COST


def _ranges(count: int, step: int) -> list[tuple[int, int]]:
    step = max(step, 1)
    return [(start, min(start + step, count)) for start in range(0, count, step)]


def presort(
    rows: TrainingRows,
    pool: ThreadPool,
    progress: Progress,
    shared: SharedSort | None = None,
    wanted: NDArray[np.intp] | None = None,
) -> SortedColumns:
    """Sort every column, or the `wanted` ones of a dense table."""
    table, n_rows = rows.table, rows.targets.shape[1]
    if wanted is not None and not len(wanted):
        return SortedColumns(np.empty((0, n_rows), np.uint64), np.empty(0, np.uint32))
    if shared is None and not table.is_sparse:
        if wanted is not None:
            table = Table([table.column(column) for column in wanted.tolist()])
        return _sort_dense(table, rows.origins, rows.key_labels, pool, progress)
    # Each row of the table as twice its number plus its label, or -1 if it is left out.
    tails = np.full(table.n_rows, -1, np.int32)
    tails[slice(None) if rows.origins is None else rows.origins] = np.arange(
        0, 2 * n_rows, 2, dtype=np.int32
    ) + (0 if rows.key_labels is None else rows.key_labels)
    if shared is None or table.is_sparse:
        return SortedColumns(*kernels.sort_sparse(table, tails, n_rows, progress.advance))
    with shared.lock:
        if shared.columns is None:
            shared.columns = _sort_dense(table, None, None, pool, progress)
    wanted = np.arange(table.n_columns) if wanted is None else wanted
    entries = np.empty((len(wanted), n_rows), np.uint64)
    n_distinct = np.empty(len(wanted), np.uint32)

    def keep(span: tuple[int, int]) -> None:
        kernels.keep_rows(shared.columns.entries, wanted, tails, entries, n_distinct, *span)
        progress.advance(0.0)

    pool.map(keep, _ranges(len(wanted), 8 * _CELLS_PER_CALL // table.n_rows))
    return SortedColumns(entries, n_distinct)


def _sort_dense(
    table: Table,
    origins: NDArray[np.uint32] | None,
    labels: NDArray[np.int32] | None,
    pool: ThreadPool,
    progress: Progress,
) -> SortedColumns:
    n_rows, n_columns = table.n_rows if origins is None else len(origins), table.n_columns
    words = np.empty((n_columns, n_rows), np.uint64)
    is_truncated, n_distinct = np.zeros(n_columns, np.uint8), np.empty(n_columns, np.uint32)

    def write(span: tuple[int, int]) -> None:
        kernels.write_words(table, origins, labels, words, is_truncated, *span)
        progress.advance(0.0)

    def sort(span: tuple[int, int]) -> None:
        kernels.sort_columns(table, origins, words, is_truncated, n_distinct, *span)
        progress.advance(0.0)

    pool.map(write, _ranges(n_rows, 8 * _CELLS_PER_CALL // n_columns))
    pool.map(sort, _ranges(n_columns, _CELLS_PER_CALL // n_rows))
    return SortedColumns(words, n_distinct)
