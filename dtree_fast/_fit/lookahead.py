"""Search for a better small tree than the greedy one.

From the root down, each node tries other splits, has the best-first grower complete each, and keeps
the cheapest subtree. Sweeps then refit one split at a time between its two fixed subtrees, which is
tree alternating optimisation. A subtree costs its leaves' weight × impurity, plus their errors.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from itertools import chain, zip_longest
from math import ceil, inf, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.criteria.registry import CRITERIA
from .._core.data.dataset import Dataset
from .._core.data.table import Table
from .._core.grow import alternatives
from .._core.grow.best_first import BestFirst
from .._core.split.splitter import Splitter
from .._data.sample import Sample
from .._tree.records import DTYPES, Records
from .._utils.parameters import ParameterError
from .._utils.progress import Progress
from ..tree import Tree
from .params import GrowParams
from .plan import Plan
from .rows import TrainingRows

MAX_DEPTH, MAX_LEAVES = 6, 64
_COLUMNS, _CUTS = 4, 8  # A node's rivals come from its best columns, and from a small tree's cuts.
# A trial costs more in a larger tree, so the root gets this many over the tree's leaves.
_RIVALS, _FEWEST_AT_ROOT, _MOST_RIVALS = 112, 6, 10
_SWEEPS, _LEAST_SWEEP_GAIN = 10, 3e-3
_SEARCHED_ROWS = 16_384  # A larger table is searched on a sample.
# Given the choice, a search fits a few stray rows. So its leaves hold this many, or a 50th of all.
_LEAF_ROWS = 20
_MAX_DENSE_CELLS, _MAX_BINNED_CELLS = 1 << 24, 1 << 27
_PAIRED_ROWS, _MAX_PAIRED_COLUMNS = 2048, 1024
_LEAST_STANDARD_ERRORS, _FEWEST_TESTED_ROWS = 0.7, 100
_ROUNDING = 1e-9


class Place(NamedTuple):
    """A node's rows, and what its ancestors leave it."""

    rows: TrainingRows
    depth: int
    n_leaves: int
    bounds: tuple[float, float]


class Subtree(NamedTuple):
    """The part of a grown tree that hangs from one node."""

    tree: Records
    costs: list[float]  # By node, as is the next.
    leaves: list[int]
    node: int = 0

    @property
    def cost(self) -> float:
        return self.costs[self.node]

    @property
    def n_leaves(self) -> int:
        return self.leaves[self.node]

    def children(self) -> list[Subtree]:
        first = int(self.tree.nodes["first_child"][self.node])
        return [Subtree(self.tree, self.costs, self.leaves, first + side) for side in (0, 1)]

    def lower_splits(self) -> list[Plan]:
        """The splits below its top one, from the largest gain down."""
        inner = [self] * (self.n_leaves > 1)
        for subtree in inner:
            inner += [child for child in subtree.children() if child.n_leaves > 1]
        nodes = np.array([subtree.node for subtree in inner[1:]], np.intp)
        gains = self.tree.splits["improvement"][self.tree.nodes["first_split"][nodes]]
        return [Plan.of_split(self.tree, node) for node in nodes[np.argsort(-gains, kind="stable")]]

    def plan(self) -> Plan | None:
        if self.n_leaves == 1:
            return None
        left, right = (child.plan() for child in self.children())
        return Plan.of_split(self.tree, self.node)._replace(left=left, right=right)


def _subtree(tree: Records, params: GrowParams) -> Subtree:
    totals = alternatives.subtree_totals(tree, params.classifies, len(params.n_classes))
    return Subtree(tree, *totals)


def is_better(searched: Tree, greedy: Tree, sample: Sample, params: GrowParams) -> bool:
    """Whether to prefer the searched tree, whose search had larger leaves and maybe fewer rows."""
    cost, greedy_cost = (_subtree(tree.records, params).cost for tree in (searched, greedy))
    if searched.is_forced.sum() != greedy.is_forced.sum() or cost >= greedy_cost * (1 - _ROUNDING):
        return False
    if params.criterion != "squared_error" or greedy.n_node_samples[0] < _FEWEST_TESTED_ROWS:
        return True
    # Under squared error a few far rows can bring a small gain, which new rows do not repeat.
    kept = slice(None) if sample.weights is None else sample.weights > 0
    errors = np.array([t.answer_rows(sample.table) - sample.targets for t in (searched, greedy)])
    errors = errors[:, kept]
    own, others = np.square(errors / np.abs(errors).max()).sum(axis=2)
    gains = others - own
    if sample.weights is not None:
        gains *= sample.weights[kept] / sample.weights.max()
    return bool(gains.sum() > _LEAST_STANDARD_ERRORS * gains.std() * sqrt(len(gains)))


def check_limits(params: GrowParams) -> None:
    """Refuse settings under which the search has no end, or no meaning."""
    if params.max_depth > MAX_DEPTH and (params.max_leaves or inf) > MAX_LEAVES:
        raise ParameterError(
            f"splitter='lookahead' needs max_depth of at most {MAX_DEPTH} or max_leaf_nodes of at "
            f"most {MAX_LEAVES}, because it grows the rest of the tree again for every split that "
            "it tries. Set one of them, or use splitter='best'."
        )
    if params.max_features < len(params.n_levels):
        raise ParameterError(
            "splitter='lookahead' compares all the columns, so max_features must be None."
        )


def search_plan(
    table: Table, rows: TrainingRows, params: GrowParams, progress: Progress
) -> Plan | None:
    """The splits of the best tree found, below any forced ones in `params.plan`."""
    n_rows = rows.targets.shape[1]
    origins = np.arange(n_rows) if rows.origins is None else rows.origins
    n_searched = min(n_rows, max(_SEARCHED_ROWS, n_rows // 8))
    share, searched = 1.0, rows
    if n_searched < n_rows:
        kept = np.sort(np.random.RandomState(0).permutation(n_rows)[:n_searched])
        searched, origins = _take(rows, kept), origins[kept]
        share = searched.total_weight / rows.total_weight
    if len(origins) < table.n_rows:
        table = table.take(origins).by_columns()
    if table.is_sparse and table.n_rows * table.n_columns <= _MAX_DENSE_CELLS:
        table = Table(table.data.toarray())
    leaf_rows = max(ceil(params.min_leaf_rows * n_searched / n_rows), min(_LEAF_ROWS, n_rows // 50))
    params = replace(
        params,
        min_leaf_rows=leaf_rows,
        min_split_rows=max(ceil(params.min_split_rows * n_searched / n_rows), 2 * leaf_rows),
        min_leaf_weight=params.min_leaf_weight * share,
        min_decrease=params.min_decrease * share,
        plan=params.plan and params.plan.optional(),
    )
    searched = replace(searched, origins=np.arange(n_searched, dtype=np.uint32))
    return _Search(table, searched, params, progress).run()


def _take(rows: TrainingRows, kept: NDArray[np.intp]) -> TrainingRows:
    part = copy(rows)
    part.targets = rows.targets.take(kept, axis=1)
    part.origins = None if rows.origins is None else rows.origins.take(kept)
    part.weights = None if rows.weights is None else rows.weights.take(kept)
    part.counts = None if rows.counts is None else rows.counts.take(kept)
    part.total_weight = len(kept) if part.weights is None else float(part.weights.sum())
    return part


class _Silent(Progress):
    """Lets a fit be cancelled, without counting trial trees as progress."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def advance(self, share_of_tree: float) -> None:
        self._progress.advance(0.0)


class _Search:
    def __init__(
        self, table: Table, rows: TrainingRows, params: GrowParams, progress: Progress
    ) -> None:
        self.table, self.params, self.forced = table, params, params.plan
        self.limits = copy(params)  # Those of the latest trial.
        dataset = Dataset(table, params.n_levels, params.n_classes, params.classifies, True)
        self.splitter = Splitter(dataset, True, False, _Silent(progress))
        self.root = Place(rows, params.max_depth, params.max_leaves or MAX_LEAVES, params.bounds)
        self.size = min(2 ** min(params.max_depth, MAX_DEPTH), self.root.n_leaves)  # In leaves.
        # Subsets of many levels fit noise, so only greedy growth may split those columns.
        guarded = params.is_guarded
        self.is_skipped = np.zeros(table.n_columns, bool) if guarded is None else guarded
        self.bins: Any = None
        if table.n_rows * table.n_columns <= _MAX_BINNED_CELLS:
            self.bins, self.tops = alternatives.Survey(self.splitter).bins(params, rows)
        self.settled: set[tuple[int, float]] = set()  # The rows and costs of refitted subtrees.

    def run(self) -> Plan | None:
        plan = self._descend(
            self.root, self._grow(self.root, self.forced), self.forced, self._rivals
        )
        if self.bins is None or (self.params.classifies and len(self.params.n_classes) > 1):
            return plan
        cost = inf
        for _ in range(_SWEEPS):
            grown = self._grow(self.root, plan)
            if grown.cost >= cost * (1 - _LEAST_SWEEP_GAIN):
                break
            plan, cost = self._descend(self.root, grown, self.forced, self._refitted), grown.cost
        return plan

    def _limits_at(self, place: Place, plan: Plan | None = None) -> GrowParams:
        limits = self.limits
        limits.max_depth, limits.max_leaves = place.depth, place.n_leaves
        limits.bounds, limits.plan = place.bounds, plan
        return limits

    def _grow(self, place: Place, plan: Plan | None) -> Subtree:
        """The subtree that follows the plan, and is greedy below it."""
        buffers, _ = BestFirst(self.splitter).grow(self._limits_at(place, plan), place.rows)
        return _subtree(Records(*map(np.frombuffer, buffers, DTYPES)), self.params)

    def _descend(
        self,
        place: Place,
        best: Subtree,
        forced: Plan | None,
        propose: Callable[[Place, Subtree], Iterator[Plan]],
    ) -> Plan | None:
        """Give each node in turn, from the top, the cheapest of the subtrees proposed for it."""
        if forced is None:
            for plan in propose(place, best):
                trial = self._grow(place, plan)
                if trial.cost < best.cost * (1 - _ROUNDING):
                    best = trial
        if best.n_leaves == 1:
            return forced
        own = Plan.of_split(best.tree, best.node)
        if forced is not None and forced.column != own.column:
            return forced  # The searched rows did not allow it.
        below = (forced.left, forced.right) if forced else (None, None)
        plans = [
            self._descend(part, child, theirs, propose) if part else theirs
            for part, child, theirs in zip(
                self._divide(place, best, own.column), best.children(), below, strict=True
            )
        ]
        return (forced or own)._replace(left=plans[0], right=plans[1])

    def _divide(self, place: Place, subtree: Subtree, column: int) -> list[Place | None]:
        """The places of a node's children, or None for one that must stay a leaf."""
        children, bounds = subtree.children(), [place.bounds] * 2
        budgets = [MAX_LEAVES if self.params.max_leaves is None else c.n_leaves for c in children]
        if place.depth == 1 or max(budgets) == 1:
            return [None, None]
        if self.params.monotonic is not None and (sign := int(self.params.monotonic[column])):
            middle = sum(map(self._prediction, children)) / 2
            bounds = [(place.bounds[0], middle), (middle, place.bounds[1])][::sign]
        right = alternatives.goes_right(subtree.tree, subtree.node, self.table, place.rows.origins)
        return [
            Place(_take(place.rows, side.nonzero()[0]), place.depth - 1, budget, ends)
            if budget > 1
            else None
            for side, budget, ends in zip((~right, right), budgets, bounds, strict=True)
        ]

    def _prediction(self, subtree: Subtree) -> float:
        """What a monotonic constraint bounds at a node: its mean, or the second class's share."""
        node = subtree.tree.nodes[subtree.node]
        amount, slot = subtree.tree.values[node["first_value"] + node["n_values"] - 1].item()
        return float(slot * amount / node["weight"] if self.params.classifies else amount)

    def _rivals(self, place: Place, present: Subtree) -> Iterator[Plan]:
        """Other splits for a node: more of them in a smaller tree, and at a heavier node."""
        if place.depth == 1 or place.n_leaves == 2 or present.n_leaves == 1:
            return
        share = place.rows.total_weight / self.root.rows.total_weight
        count = min(round(max(_RIVALS // self.size, _FEWEST_AT_ROOT) * share), _MOST_RIVALS)
        if share == 1 or self.forced is not None:
            yield from self._interacting(place.rows)
        if count == 0:
            return
        small, n_leaves = present, min(count, _CUTS)
        if present.n_leaves < n_leaves:
            small = self._grow(place._replace(depth=n_leaves, n_leaves=n_leaves + 1), None)
        cuts, plans = small.lower_splits(), []
        for plan in chain(*zip_longest(cuts[::2], self._best_columns(place), cuts[1::2])):
            if plan and not self.is_skipped[plan.column] and plan not in plans:
                plans.append(plan)
        yield from plans[:count]

    def _best_columns(self, place: Place) -> list[Plan]:
        """The splits of the columns that come next after the best."""
        if self.table.is_sparse:  # Its columns can only be searched all together.
            return []
        survey = alternatives.Survey(self.splitter)
        scores = survey.column_scores(self._limits_at(place), place.rows)
        ranked = np.argsort(-scores, kind="stable")[1:_COLUMNS].tolist()
        return [Plan(column) for column in ranked if scores[column] > -inf]

    def _interacting(self, rows: TrainingRows) -> list[Plan]:
        """The median splits of the two columns whose product of signs best follows the target.

        Neither column of such a pair need gain anything alone, as in XOR.
        """
        if self.bins is None or not 2 <= self.table.n_columns <= _MAX_PAIRED_COLUMNS:
            return []
        assert rows.origins is not None
        some = slice(None, None, ceil(len(rows.origins) / _PAIRED_ROWS))
        bins, target = self.bins[rows.origins[some]], rows.targets[0, some]
        if self.params.classifies:
            target = target == np.bincount(target).argmax()
        residuals = (target - target.mean()) * (1 if rows.weights is None else rows.weights[some])
        residuals = (residuals / (np.abs(residuals).max() or 1)).astype(np.float32)
        middles = bins.mean(axis=0, dtype=np.float32).astype(np.uint8)  # Bins are quantiles.
        signs = ((bins > middles) & ~self.is_skipped).astype(np.float32)
        signs -= signs.mean(axis=0)
        strengths = np.abs((signs.T * residuals) @ signs)
        np.fill_diagonal(strengths, 0)
        pair = divmod(int(strengths.argmax()), len(strengths))
        is_left = np.arange(alternatives.N_BINS) <= middles[list(pair), None]
        return [plan for plan in map(self._plan_of_bins, pair, is_left) if plan]

    def _plan_of_bins(self, column: int, is_left: NDArray[np.bool_]) -> Plan | None:
        tops = self.tops[column]
        values = tops[is_left & (tops == tops)]
        if not len(values):
            return None
        if self.params.n_levels[column]:
            return Plan(column, None, dict.fromkeys(values.astype(int).tolist(), 0))
        return Plan(column, float(values[-1]))

    def _refitted(self, place: Place, present: Subtree) -> Iterator[Plan]:
        """The splits that best deal the node's rows to its two subtrees as they stand."""
        rows, tree, node = place.rows, present.tree, present.node
        state = rows.targets.shape[1], present.cost
        is_greedy_stump = present.n_leaves == 2 and not self.params.classifies
        if present.n_leaves == 1 or is_greedy_stump or state in self.settled:
            return
        self.settled.add(state)
        if present.n_leaves == 2:
            yield from self._fewest_errors(rows)
        criterion = CRITERIA[self.params.criterion]
        penalties = alternatives.left_penalties(tree, node, self.table, rows, criterion)
        now = penalties[~alternatives.goes_right(tree, node, self.table, rows.origins)].sum()
        if plan := self._cheapest(rows, penalties, now - _ROUNDING * present.cost):
            left, right = (child.plan() for child in present.children())
            yield plan._replace(left=left, right=right)

    def _fewest_errors(self, rows: TrainingRows) -> Iterator[Plan]:
        """The split that best parts the two heaviest classes, which impurity may pass over."""
        labels = rows.targets[0]
        second, first = np.argsort(np.bincount(labels, rows.weights), kind="stable")[-2:]
        penalties = (labels == first).astype(float) - (labels == second)
        penalties *= 1 if rows.weights is None else rows.weights
        if plan := self._cheapest(rows, penalties, 0, may_mirror=True):
            yield plan

    def _cheapest(
        self,
        rows: TrainingRows,
        penalties: NDArray[np.float64],
        bound: float,
        may_mirror: bool = False,
    ) -> Plan | None:
        """The split that sends the least total penalty left, if that is below `bound`."""
        limits = self.params.n_levels, self.is_skipped.view(np.uint8), self.params.min_leaf_rows
        found = alternatives.cheapest_left(self.bins, rows.origins, penalties, *limits, may_mirror)
        return self._plan_of_bins(*found[1:]) if found and found[0] < bound else None
