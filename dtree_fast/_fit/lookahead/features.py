"""The table as trial trees see it: features of a few bins, and the way back to real splits."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.data.table import Table
from ..._core.lookahead.bins import bin_columns
from ..._core.lookahead.cuts import Cut
from ..._tree.records import PASS
from ..params import GrowParams
from ..plan import Plan

_FEWEST_BINS, _COARSE_BINS, _MOST_BINS = 20, 96, 128
# Scoring a histogram should cost about as much as filling it, and it should fit the cache.
_LEAST_SUMS, _CELLS_PER_SUM, _MOST_SUMS = 3000, 8, 24_000
_MOST_COLUMNS, _MOST_SUMS_IN_A_BIN = 1024, 1 << 14
_DENSE_CELLS = 1 << 18  # A sparse table may fill this many cells, or four for each that it stores.


class Guide(NamedTuple):
    """A plan in cuts, for a trial tree to follow."""

    cut: Cut | None = None
    left: Guide | None = None
    right: Guide | None = None


class Features:
    """Some rows and columns of a table, as `bins[feature, row]`. `known` splits lie between bins.

    There are three kinds of feature, in this order:

    1. A column, with its missing values in the last bin. A `nominal` one has a bin for each level.
    2. An ordered column again, with its missing values in the first bin, so that they can go left.
    3. One known split of a column of many levels, as two bins. A search among the subsets of such a
       column would fit noise.
    """

    def __init__(
        self,
        table: Table,
        rows: NDArray[np.uint32],
        columns: NDArray[np.intp],
        params: GrowParams,
        known: list[Plan],
    ) -> None:
        n_planes = int(params.n_classes.sum()) + 1
        n_sums = min(_LEAST_SUMS + len(rows) * len(columns) // _CELLS_PER_SUM, _MOST_SUMS)
        most_bins = min(max(n_sums // (n_planes * (len(columns) + 4)), _FEWEST_BINS), _MOST_BINS)
        is_binned = params.n_levels < most_bins
        if params.is_guarded is not None:
            is_binned &= ~params.is_guarded
        thresholds: dict[int, list[float]] = {}
        for plan in known:
            if plan.threshold is not None:
                thresholds.setdefault(plan.column, []).append(plan.threshold)
        self._subsets = [_alone(plan) for plan in known if not is_binned[plan.column]]
        columns = columns[is_binned[columns]]
        dense, places, origins = table, columns, rows
        if table.is_sparse:
            dense = Table(table.data[:, columns][rows].toarray())
            places, origins = np.arange(len(columns)), np.arange(len(rows), dtype=np.uint32)
        n_levels = params.n_levels[columns]
        kept_edges = [thresholds.get(column, ()) for column in columns.tolist()]
        bins, self._edges, n_known, self._has_gaps, self.n_continuous = bin_columns(
            dense, origins, places, n_levels, kept_edges, most_bins
        )
        self.is_coarse = most_bins < _COARSE_BINS and self.n_continuous > 0
        self.nominal = n_levels.nonzero()[0]
        self._gappy = (self._has_gaps & (n_levels == 0)).nonzero()[0]
        if (
            params.missing == "surrogate"
        ):  # Gaps then follow other columns, so no cut may part them.
            bins = np.where(bins == n_known[:, None], n_known[:, None] // 2, bins)
            self._gappy = self._gappy[:0]
        gappy = self._gappy
        self.bins, self.columns, self.n_bins = bins, columns, n_known + np.int32(1)
        if len(gappy) or self._subsets:
            gaps_first = bins[gappy] * (bins[gappy] < n_known[gappy, None])
            sides = [
                _sides_by_row(p, table.column(p.column)[rows], params.n_levels[p.column])
                for p in self._subsets
            ]
            self.bins = np.vstack([bins, gaps_first, *sides])
            self.columns = np.array([*columns, *columns[gappy], *(p.column for p in self._subsets)])
            self.n_bins = np.array([*self.n_bins, *n_known[gappy], *[2] * len(sides)], np.int32)

    def guide_of(self, plan: Plan | None) -> Guide:
        if plan is None:
            return Guide()
        return Guide(self._cut_of(plan), self.guide_of(plan.left), self.guide_of(plan.right))

    def _cut_of(self, plan: Plan) -> Cut:
        columns = self.columns.tolist()
        feature = columns.index(plan.column)
        if feature >= len(self._edges) + len(self._gappy):
            return len(columns) - len(self._subsets) + self._subsets.index(_alone(plan)), b"\0\1"
        if plan.sides is not None:
            return feature, _sides_by_code(plan, self.n_bins[feature] - 1).tobytes()
        assert plan.threshold is not None
        n_left = int(self._edges[feature].searchsorted(plan.threshold, "right"))
        if plan.missing == 0 and feature in self._gappy:
            feature = columns.index(plan.column, feature + 1)
        n_bins = int(self.n_bins[feature])
        return feature, bytes(min(n_left, n_bins - 1)).ljust(n_bins, b"\1")

    def plan_of(self, cut: Cut) -> Plan:
        """The real split that parts the rows as a cut does."""
        feature, sides = cut
        column, last_left = int(self.columns[feature]), sides.count(0) - 1
        extra = feature - len(self._edges)
        if extra >= len(self._gappy):
            return self._subsets[extra - len(self._gappy)]
        if extra >= 0:
            return Plan(column, self._edges.item(self._gappy[extra], last_left), missing=0)
        missing = sides[-1] if self._has_gaps[feature] else PASS
        if feature in self.nominal:
            return Plan(column, None, dict(enumerate(sides[:-1])), missing=missing)
        return Plan(column, self._edges.item(feature, last_left), missing=missing)


def searched_columns(
    table: Table, n_rows: int, params: GrowParams, known: list[Plan]
) -> NDArray[np.intp]:
    """All the columns. Of too many, those of the known splits and then the fullest or the first."""
    count = min(_MOST_COLUMNS, _MOST_SUMS_IN_A_BIN // int(params.n_classes.sum()))
    if table.is_sparse:
        count = min(count, max(_DENSE_CELLS // n_rows, 4 * table.data.nnz // table.n_rows))
    if count >= table.n_columns:
        return np.arange(table.n_columns)
    n_filled = np.diff(table.data.indptr) if table.is_sparse else np.ones(table.n_columns)
    return np.union1d(np.argsort(-n_filled, kind="stable")[:count], [plan.column for plan in known])


def _alone(plan: Plan) -> Plan:
    return plan._replace(left=None, right=None)


def _sides_by_code(plan: Plan, n_levels: int) -> NDArray[np.uint8]:
    """The child of each level at a split by levels, and last that of missing values."""
    assert plan.sides is not None
    sides = np.full(n_levels + 1, plan.side_of_others, np.uint8)
    sides[list(plan.sides)], sides[-1] = list(plan.sides.values()), plan.missing == 1
    return sides


def _sides_by_row(plan: Plan, codes: NDArray[Any], n_levels: int) -> NDArray[np.uint8]:
    return _sides_by_code(plan, n_levels)[np.fmax(codes, -1).astype(np.intp)]  # NaN becomes -1.
