"""How much work a search may do, so that a fit costs under ten greedy ones.

Work is counted in rough nanoseconds from the table's shape, and never timed. So the same table
gives the same tree on any machine.
"""

from __future__ import annotations

from ..params import GrowParams
from .features import Features
from .terms import Terms

_GREEDY_FITS = 6  # The greedy tree and the real searched one take about three more.
_LEAST_WORK = 600_000
POLISHING_SHARE = 0.15  # Kept for the end, if finer bins can be had then.

# What a greedy fit spends.
_FIT, _ROW, _CELL, _LEVEL = 100_000, 20, 1.05, 6  # To start, and on each of those.
_CELL_AND_SUM, _MOST_SUMS = 0.2, 12  # On a cell for each class or output, up to so many.
_SORTED_CELL, _SORTED_ROWS = 5.5, 4096  # On sorting, which it does in few rows of a large table.
_WEIGHTED, _BEST_FIRST = 1.4, 1.25  # How many times as slow weights and `max_leaf_nodes` make it.

_BINNED_CELL = 4.5  # What the search spends on a cell before its first trial.


def allowed_work(features: Features, terms: Terms, n_table_rows: int, params: GrowParams) -> float:
    """The work for trials on these features, which may hold only a sample of the table's rows."""
    n_features, n_searched = features.bins.shape
    n_rows = min(n_table_rows, 2 * n_searched)
    per_cell = _CELL + _CELL_AND_SUM * min(int(terms.n_classes.sum()), _MOST_SUMS)
    growth = n_rows * (_ROW + per_cell * n_features + _LEVEL * len(features.nominal))
    growth += _SORTED_CELL * min(n_rows, _SORTED_ROWS) * features.n_continuous
    growth *= 1 if params.max_leaves is None else _BEST_FIRST
    greedy_fit = (_FIT + growth) * (_WEIGHTED if terms.is_weighted else 1)
    return max(_GREEDY_FITS * greedy_fit - _BINNED_CELL * features.bins.size, _LEAST_WORK)
