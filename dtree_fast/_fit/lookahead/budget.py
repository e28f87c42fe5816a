"""How much work a search may do, so that a fit costs under ten greedy ones.

Work is counted in rough nanoseconds from the table's shape, and never timed. So the same table
gives the same tree on any machine.
"""

from __future__ import annotations

from .features import Features
from .terms import Terms

_GREEDY_FITS = 6  # The greedy tree and the real searched one take about three more.
_LEAST_WORK = 600_000
POLISHING_SHARE = 0.15  # Kept for the end, if finer bins can be had then.
# What a greedy fit spends: to start, on a row, on a cell, and on a cell for each class or output,
_FIT, _ROW, _CELL, _CELL_AND_SUM = 100_000, 20, 1.05, 0.2
# on a level, and on sorting a cell, which it does in few rows of a large table.
_LEVEL, _SORTED_CELL, _SORTED_ROWS = 6, 5.5, 4096
_WEIGHTED = 1.4  # Weights make it this many times as slow.
_BINNED_CELL = 4.5  # What the search spends before its first trial.


def allowed_work(features: Features, terms: Terms, n_table_rows: int) -> float:
    """The work for trials on these features, which may hold only a sample of the table's rows."""
    n_features, n_searched = features.bins.shape
    n_rows = min(n_table_rows, 2 * n_searched)
    per_row = _ROW + n_features * (_CELL + _CELL_AND_SUM * int(terms.n_classes.sum()))
    greedy_fit = _FIT + n_rows * (per_row + _LEVEL * len(features.nominal))
    greedy_fit += _SORTED_CELL * min(n_rows, _SORTED_ROWS) * features.n_continuous
    greedy_fit *= _WEIGHTED if terms.is_weighted else 1
    return max(_GREEDY_FITS * greedy_fit - _BINNED_CELL * features.bins.size, _LEAST_WORK)
