"""Any tree as a binary tree of two-way questions, for tools that know no other kind.

A node's outcomes are its children and, if rows can stay at it, STOP, which becomes a leaf with the
node's own answer. A node with k outcomes becomes k - 1 questions. Each halves the outcomes that are
left, until they are few enough to ask about one by one.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from ..._tree.records import LEVELS, PASS, STOP, ranges
from ...tree import Tree

# No training row stopped at an inner node, but shap refuses a leaf without weight.
_EMPTY_SHARE = 2.0**-50
# "city = Oslo" reads better than a set of cities, but shap loses precision on long chains.
_LONGEST_CHAIN = 5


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

    A direct node's threshold is tested on the column itself, and not through a 0/1 column. That
    test is its last question, after one for missing values if those take neither side.

    Attributes
    ----------
    sources : ndarray
        For each question, the node that it comes from.
    first, last : ndarray
        The range of that node's outcomes for which the answer is yes.
    places, yes, no : ndarray
        The question's index in the binary tree, and the indices that its answers lead to.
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
        starts = np.cumsum(sizes) - sizes
        self._stop_leaves = (starts + sizes - 1)[can_stop]
        self.origins = np.repeat(np.arange(tree.node_count), sizes)

        # List every node's outcomes in the order of asking. The last needs no question, so it is
        # the default, whose condition is the longest.
        owners = np.repeat(np.arange(tree.node_count), n_outcomes)
        ranks = ranges(np.zeros_like(n_outcomes), n_outcomes)
        outcomes = np.where(ranks == tree.n_children[owners], STOP, ranks)
        is_default = (n_outcomes[owners] == 2) & (outcomes == tree.nodes["fallback"][owners])
        outcomes = outcomes[
            np.lexsort((np.where(is_direct[owners], ranks < 2, is_default), owners))
        ]
        children = starts[tree.first_child[owners] + np.maximum(outcomes, 0)]
        targets = np.where(outcomes == STOP, (starts + sizes - 1)[owners], children)

        # A question at `place` divides outcomes[begin:end] at `middle`. Each round goes one deeper.
        self._rounds, questions = [], []
        end, place = np.cumsum(n_outcomes), starts
        begin = end - n_outcomes
        while len(place):
            begin, end, place = (array[end - begin > 1] for array in (begin, end, place))
            middle = np.where(end - begin > _LONGEST_CHAIN, (begin + end) // 2, begin + 1)
            yes_place, no_place = place + 1, place + middle - begin
            yes = np.where(middle - begin == 1, targets[begin], yes_place)
            no = np.where(end - middle == 1, targets[middle], no_place)
            self._rounds.append((place, yes, no))
            questions.append([place, yes, no, begin, middle, end])
            begin, end, place = np.r_[begin, middle], np.r_[middle, end], np.r_[yes_place, no_place]
        table = np.hstack(questions)
        self.places, self.yes, self.no, begin, middle, end = table[:, table[0].argsort()]
        self.sources, self.first, self.last = owners[begin], outcomes[begin], outcomes[middle - 1]
        self.is_threshold = is_direct[self.sources] & (end - begin == 2)

    def statistics(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The value, impurity, row count and weight at each index of the binary tree."""
        tree = self._tree
        arrays = tree.value, tree.impurity, tree.n_node_samples, tree.weight
        value, impurity, n_rows, weight = (array[self.origins] for array in arrays)
        n_rows[self._stop_leaves] = weight[self._stop_leaves] = 0
        weight[weight == 0] = tree.weight[tree.weight > 0].min() * _EMPTY_SHARE
        # A node's first question has all its rows. The later ones are summed from below.
        for at, yes, no in reversed(self._rounds[1:]):
            n_rows[at], weight[at] = n_rows[yes] + n_rows[no], weight[yes] + weight[no]
            value[at] = sum(value[s] * (weight[s] / weight[at])[:, None, None] for s in (yes, no))
            # Only ID3 and C4.5 have more than two outcomes, and their impurity is entropy.
            impurity[at] = entr(value[at]).sum(axis=2).mean(axis=1) / np.log(2)
        return value, impurity, n_rows, weight
