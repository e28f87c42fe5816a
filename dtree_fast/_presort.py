"""Whether and how to sort the columns before growing."""

from __future__ import annotations

from math import log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._core import presort as kernels
from ._progress import Progress
from ._rules import Rules
from ._threads import Team
from ._training import TrainingRows

# Rough nanoseconds a cell: to sort it once, to keep it sorted for a level, to sort it in a node.
_PRESORT_COST, _PARTITION_COST, _NODE_SORT_COST = 6.0, 0.5, 14.0
_CELLS_PER_CALL = 1 << 17


class SortedColumns(NamedTuple):
    """Each column's cells in order, as the `Entry` of `_core/state.pxd`."""

    entries: NDArray[np.uint64]  # Dense: of shape (n_columns, n_rows). Sparse: the non-zeros.
    n_distinct: NDArray[np.uint32]
    owners: NDArray[np.int32] | None = None  # Sparse: each entry's column,
    zero_ranks: NDArray[np.uint32] | None = None  # and the rank of zero in each column.


def pays_to_presort(rows: TrainingRows, rules: Rules) -> bool:
    """The tree is the same either way."""
    table = rows.table
    if rules.numeric == "random":
        return table.is_sparse and rules.max_features >= table.n_columns
    if table.is_sparse and rules.missing == "blend":
        return not np.isnan(table.data.data).any()  # Only dense columns can be copied by branch.
    if rules.max_features >= table.n_columns or rules.missing == "surrogate":
        return True
    depth = min(rules.max_depth, log2(min(rules.max_leaves or table.n_rows, table.n_rows) + 1))
    kept_sorted = table.n_columns * (_PRESORT_COST / depth + _PARTITION_COST)
    return not table.is_sparse and kept_sorted < rules.max_features * _NODE_SORT_COST


def _ranges(count: int, step: int) -> list[tuple[int, int]]:
    step = max(step, 1)
    return [(start, min(start + step, count)) for start in range(0, count, step)]


def presort(rows: TrainingRows, team: Team, progress: Progress) -> SortedColumns:
    table, origins = rows.table, rows.origins
    n_rows, n_columns = rows.targets.shape[1], table.n_columns
    if table.is_sparse:
        numbers = np.full(table.n_rows, -1, np.int32)
        numbers[slice(None) if origins is None else origins] = np.arange(n_rows)
        arrays = kernels.sort_sparse(table, numbers, rows.key_labels, n_rows, progress.advance)
        return SortedColumns(*arrays)
    words = np.empty((n_columns, n_rows), np.uint64)
    is_truncated, n_distinct = np.zeros(n_columns, np.uint8), np.empty(n_columns, np.uint32)

    def write(span: tuple[int, int]) -> None:
        kernels.write_words(table, origins, rows.key_labels, words, is_truncated, *span)
        progress.advance(0.0)

    def sort(span: tuple[int, int]) -> None:
        unsorted = kernels.count_words(table, words, is_truncated, n_distinct, *span)
        if len(unsorted) == span[1] - span[0]:
            words[span[0] : span[1]].sort()
        else:
            for column in unsorted:
                words[column].sort()
        kernels.rank_words(table, origins, words, is_truncated, n_distinct, unsorted)
        progress.advance(0.0)

    team.map(write, _ranges(n_rows, 8 * _CELLS_PER_CALL // n_columns))
    team.map(sort, _ranges(n_columns, _CELLS_PER_CALL // n_rows))
    return SortedColumns(words, n_distinct)
