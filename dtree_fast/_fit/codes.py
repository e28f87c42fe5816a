"""Which columns have so few values that counting beats sorting."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.data.codes import PADDING, Coder
from .._core.data.job import uses_lanes
from .._utils.progress import Progress
from .params import GrowParams
from .rows import TrainingRows

# Every node pays for every value and class, however few rows it has. These limits are where
# sorting caught up on full trees, with up to ten classes.
_MAX_VALUES = {"gini": 32, "entropy": 20, "squared_error": 8}
_MAX_CLASSES = 32
_MIN_COLUMNS = 8  # Fewer would not repay a second pass over the rows.
_MIN_ROWS = 256
_MIN_WEIGHT = 1e-60  # Products of two weights and a residual must not vanish.
_CELLS_PER_CALL = 1 << 22


class CodedColumns(NamedTuple):
    """Columns held as a byte a cell: its rank among the column's values."""

    codes: NDArray[np.uint8]  # By row of the table. The first `len(columns)` of a row count.
    columns: NDArray[np.int64]  # Those with most values first.
    n_distinct: NDArray[np.int64]
    others: NDArray[np.intp]


def _histograms_apply(rows: TrainingRows, params: GrowParams) -> bool:
    return (
        rows.targets.shape[1] >= _MIN_ROWS
        and (params.selection, params.numeric, params.missing) == ("cart", "binary", "learn")
        and params.criterion in _MAX_VALUES
        and params.max_features >= rows.table.n_columns >= _MIN_COLUMNS
        and len(params.n_classes) == 1
        and params.n_classes[0] <= _MAX_CLASSES
        and not rows.table.is_sparse
        and uses_lanes()
        # A histogram of weights does not count rows.
        and (rows.weights is None or (params.min_leaf_rows == 1 and params.criterion != "entropy"))
    )


def _max_values(params: GrowParams, n_rows: int) -> int:
    n_leaves = min(2 ** min(params.max_depth, 31), params.max_leaves or n_rows)
    rows_per_leaf = max(n_rows // n_leaves, params.min_split_rows // 2, 1)
    return (
        _MAX_VALUES[params.criterion]
        * min(rows_per_leaf, 8)
        // (1 if params.n_classes[0] <= 10 else 2)
    )


def code_columns(rows: TrainingRows, params: GrowParams, progress: Progress) -> CodedColumns | None:
    """The ordered, unconstrained columns of few values and no missing one, if there are enough."""
    if not _histograms_apply(rows, params):
        return None
    is_plain = params.n_levels == 0
    if params.monotonic is not None:
        is_plain &= params.monotonic == 0
    n_rows = rows.targets.shape[1]
    coder = Coder(rows.table, rows.origins, is_plain.nonzero()[0], _max_values(params, n_rows))
    width = coder.read(None, 0, _MIN_ROWS)  # Most other columns fail here.
    if width < _MIN_COLUMNS or (rows.weights is not None and rows.weights.min() < _MIN_WEIGHT):
        return None
    coder.narrow()
    codes = np.zeros((rows.table.n_rows + -(-PADDING // width), width), np.uint8)
    step = _CELLS_PER_CALL // width + 1
    for start in range(0, n_rows, step):
        if coder.read(codes, start, min(start + step, n_rows)) < _MIN_COLUMNS:
            return None
        progress.advance(0.0)
    columns, n_distinct = coder.rank(codes, n_rows)
    others = np.delete(np.arange(rows.table.n_columns), columns)
    return CodedColumns(codes, columns, n_distinct, others)
