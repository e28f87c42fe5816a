"""Choose which trial trees to grow, within a budget of work.

At each node, from the top down:

1. Rival cuts are completed greedily, and ranked by the cost of the whole subtree.
2. The best one's cut is refitted between its two subtrees, which is tree alternating optimisation.
3. Its children are searched in the same way. Any work that is left goes to the next best rivals.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, zip_longest
from operator import attrgetter

from ..._core.lookahead.cuts import Cut
from ..._core.lookahead.interactions import most_interacting
from ..._core.lookahead.nodes import Node
from ..._core.lookahead.trials import Subtree, Trials
from ..._utils.progress import Progress
from .features import Guide
from .terms import Terms

_COLUMNS_AT_TOP, _COLUMNS = 32, 4  # So many columns offer a node their best cut.
# Rivals get this share of a node's work, over this power of the number of levels left to search.
_RIVALS_SHARE, _LEVELS_POWER = 0.85, 0.7
_PAIRS_SHARE_AT_TOP, _PAIRS_SHARE = 0.8, 0.1  # The most of that for seeking interactions.
_FINALISTS, _REFITS = 3, 2
_ROUNDING = 1e-6  # Of the greedy tree's gain, in float32 sums.

_cost = attrgetter("cost")


class Search:
    """A search from one open node, which starts with a given tree.

    Each `end` is the count of work at which a step must stop.
    """

    def __init__(
        self,
        trials: Trials,
        terms: Terms,
        top: Node,
        n_leaves: int,
        start: Guide,
        progress: Progress,
    ) -> None:
        self._trials, self._n_leaves, self._progress = trials, n_leaves, progress
        self._targets = terms.first_target
        self._is_roomy = n_leaves >> min(top.depth_left, 31) > 0  # Only depth limits the tree.
        self._start = trials.grow(top, n_leaves, start.cut, guide=start)
        self._least_gain = _ROUNDING * (top.cost - self._start.cost)
        self._tries_rivals = True

    def run(self, end: float) -> Subtree:
        return self._improve(self._start, self._n_leaves, end)

    def polish(self, end: float) -> Subtree:
        """Only refit the cuts."""
        self._tries_rivals = False
        return self._improve(self._start, self._n_leaves, end)

    def _improve(self, tree: Subtree, n_leaves: int, end: float) -> Subtree:
        """The best subtree found in place of this one, whose node must be open."""
        trials, node = self._trials, tree.node
        # The last level needs no search, since its greedy cut is the best.
        n_levels = min(node.depth_left, (n_leaves - 1).bit_length()) - 1
        if n_levels < 1 or tree.cut is None or trials.work > end:
            return tree
        self._progress.advance(0.0)  # It raises if the fit was cancelled.
        rivals_end = trials.work + (end - trials.work) * _RIVALS_SHARE / n_levels**_LEVELS_POWER
        by_cut = {tree.cut: tree}
        for cut in self._rivals(tree, rivals_end) if self._tries_rivals else ():
            if cut not in by_cut:
                by_cut[cut] = trials.grow(node, n_leaves, cut)
            if trials.work > rivals_end:
                break
        finished: dict[Cut | None, Subtree] = {}
        for rival in sorted(by_cut.values(), key=_cost)[:_FINALISTS]:
            rival = self._refit(rival, n_leaves, end)
            if rival.cut not in finished:
                deeper = self._descend(rival, end)
                has_changed = self._beats(deeper, rival)
                finished[rival.cut] = self._refit(deeper, n_leaves, end) if has_changed else rival
        return min(finished.values(), key=_cost)

    def _beats(self, tree: Subtree, other: Subtree) -> bool:
        return tree.cost < other.cost - self._least_gain

    def _rivals(self, tree: Subtree, end: float) -> Iterator[Cut]:
        """Other cuts for a tree's top node, the likeliest first."""
        trials, node, is_top = self._trials, tree.node, tree is self._start
        spare = (end - trials.work) * (_PAIRS_SHARE_AT_TOP if is_top else _PAIRS_SHARE)
        for feature in most_interacting(trials, node, self._targets, spare)[:1]:
            yield trials.median_cut(node, feature)
        best = trials.best_cuts(node, _COLUMNS_AT_TOP if is_top else _COLUMNS)
        cuts = [cut for cut in chain(*zip_longest(best, _cuts_in(tree))) if cut is not None]
        yield from cuts
        for feature in dict.fromkeys(feature for feature, _ in cuts):
            yield trials.median_cut(node, feature)

    def _refit(self, tree: Subtree, n_leaves: int, end: float) -> Subtree:
        for _ in range(_REFITS if tree.n_leaves > 2 else 0):
            if self._trials.work > end or (cut := self._trials.refitted_cut(tree)) is None:
                break
            trial = self._trials.grow(tree.node, n_leaves, cut, guide=tree)
            if not self._beats(trial, tree):
                break
            tree = trial
        return tree

    def _descend(self, tree: Subtree, end: float) -> Subtree:
        """Improve both children, each with a share of the work that follows its rows."""
        trials = self._trials
        if tree.cut is None or tree.node.depth_left < 3 or trials.work > end:
            return tree
        left, right = tree.left, tree.right
        n_left, n_right = (self._n_leaves if self._is_roomy else c.n_leaves for c in (left, right))
        left_rows, right_rows = left.node.n_rows * (n_left > 2), right.node.n_rows * (n_right > 2)
        if left_rows + right_rows == 0:
            return tree
        trials.open(tree.node, tree.cut, left.node, right.node, keeps_parent=True)
        left_end = trials.work + (end - trials.work) * left_rows / (left_rows + right_rows)
        left, right = self._improve(left, n_left, left_end), self._improve(right, n_right, end)
        trials.close(left.node)
        trials.close(right.node)
        return tree.with_children(left, right)


def _cuts_in(tree: Subtree) -> list[Cut | None]:
    """A tree's cuts, level by level."""
    inner = [tree]
    for parent in inner:
        inner += [child for child in (parent.left, parent.right) if child.cut is not None]
    return [parent.cut for parent in inner]
