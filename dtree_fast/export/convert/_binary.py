"""Any tree as a binary tree of two-way questions, for tools that know no other kind.

A node with k outcomes becomes a chain of k - 1 questions, each of which takes off one outcome.
An outcome is a child, or STOP, which becomes a leaf with the node's own answer.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy

from ..._records import LEVELS, PASS, STOP, ranges
from ...tree import Tree

# No training row stopped at an inner node, but shap refuses a leaf without weight.
_EMPTY_SHARE = 2.0**-50


def _can_stop(tree: Tree, n_levels: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Mark the nodes at which some row could stay."""
    splits, nodes = tree.splits, tree.nodes
    is_nominal = splits["kind"] == LEVELS
    has_unlisted = is_nominal & (splits["n_branches"] < n_levels[splits["feature"]])
    stops = (splits["on_missing"] == STOP) | (has_unlisted & (splits["on_unlisted"] == STOP))
    passes = is_nominal | (splits["on_missing"] == PASS)
    owners = np.repeat(np.arange(tree.node_count), nodes["n_splits"])
    owned = ranges(nodes["first_split"], nodes["n_splits"])
    n_stopping, n_passing = (
        np.bincount(owners, marks[owned], tree.node_count) for marks in (stops, passes)
    )
    return (n_stopping > 0) | ((nodes["fallback"] == STOP) & (n_passing == nodes["n_splits"]))


class BinaryForm:
    """The layout of the binary tree, in which children still follow their parent.

    At the `is_direct` nodes, the last question is the threshold, after one for missing values if
    those take neither side. Elsewhere the outcome that needs no question is the node's default.

    Attributes
    ----------
    sources, outcomes, places, yes, no : ndarray
        For each question: the node that it comes from, the outcome that it asks about, its index
        in the binary tree, and the indices that its two answers lead to.
    is_threshold : ndarray
        Which questions are a direct node's threshold.
    origins : ndarray
        For each index in the binary tree, the node that it comes from.
    """

    def __init__(self, tree: Tree, n_levels: NDArray[np.int32], is_direct: NDArray[np.bool_]):
        self._tree = tree
        can_stop = _can_stop(tree, n_levels)
        n_outcomes = tree.n_children + can_stop
        sizes = np.maximum(n_outcomes - 1, 1) + can_stop
        self._starts = starts = np.cumsum(sizes) - sizes
        self._stop_leaves = (starts + sizes - 1)[can_stop]
        self.origins = np.repeat(np.arange(tree.node_count), sizes)

        sources = np.repeat(np.arange(tree.node_count), n_outcomes)
        ranks = ranges(np.zeros_like(n_outcomes), n_outcomes)
        outcomes = np.where(ranks == tree.n_children[sources], STOP, ranks)
        is_default = outcomes == np.where(can_stop, STOP, tree.nodes["fallback"])[sources]
        is_later = np.where(is_direct[sources], ranks < 2, is_default)
        outcomes = outcomes[np.lexsort((is_later, sources))]
        children = starts[tree.first_child[sources] + np.maximum(outcomes, 0)]
        targets = np.where(outcomes == STOP, (starts + sizes - 1)[sources], children)

        self._remaining = (remaining := n_outcomes[sources] - 1 - ranks)[remaining > 0]
        asked = np.flatnonzero(remaining)
        self.sources, self.outcomes = sources[asked], outcomes[asked]
        self.places = starts[self.sources] + ranks[asked]
        self.yes = targets[asked]
        self.no = np.where(self._remaining == 1, targets[asked + 1], self.places + 1)
        self.is_threshold = is_direct[self.sources] & (self._remaining == 1)

    def statistics(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The value, impurity, row count and weight at each index of the binary tree."""
        tree = self._tree
        arrays = tree.value, tree.impurity, tree.n_node_samples, tree.weight
        value, impurity, n_rows, weight = (array[self.origins] for array in arrays)
        n_rows[self._stop_leaves] = weight[self._stop_leaves] = 0
        weight[weight == 0] = tree.weight[tree.weight > 0].min() * _EMPTY_SHARE
        # The later questions of a chain hold what is left, summed from the chain's end.
        later = np.flatnonzero(self.places != self._starts[self.sources])
        later = later[np.argsort(self._remaining[later])]
        for step in np.split(later, np.flatnonzero(np.diff(self._remaining[later])) + 1):
            at, yes, no = self.places[step], self.yes[step], self.no[step]
            n_rows[at], weight[at] = n_rows[yes] + n_rows[no], weight[yes] + weight[no]
            value[at] = sum(value[s] * (weight[s] / weight[at])[:, None, None] for s in (yes, no))
        if len(later):  # Only ID3 and C4.5 grow chains, and their impurity is entropy.
            at = self.places[later]
            impurity[at] = entropy(value[at], base=2, axis=2).mean(axis=1)
        return value, impurity, n_rows, weight
