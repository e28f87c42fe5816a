"""Trees as one table of steps, each of which tests one cell and names the next step.

Surrogates, multiway splits and blends all become such steps, so one loop can follow any tree.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._tree.records import BLEND, INTERVALS, LEVELS, PASS, REVERSED, STOP, ranges
from ...tree import Tree

NONE = -1
# A step leads to `if_missing` for NaN, to `if_low` up to the threshold, and else to `if_high`,
# unless a `LEVEL` lists the cell. A row that leaves it has its share multiplied by `scale`, and is
# also sent to any `fork`. An end leads to itself, and `answer` is its row among the answers.
STEP = np.dtype(
    [("feature", "i4"), ("threshold", "f8"), ("if_missing", "i4"), ("if_low", "i4"),
     ("if_high", "i4"), ("scale", "f8"), ("fork", "i4"), ("answer", "i4")]
)  # fmt: skip
LEVEL = np.dtype([("step", "i4"), ("code", "i4"), ("next", "i4")])


class Steps(NamedTuple):
    steps: NDArray[Any]
    levels: NDArray[Any]
    roots: NDArray[np.intp]  # The first step of each tree.
    answers: NDArray[np.float64]  # At each end, the probabilities or the predictions.
    classes: NDArray[np.intp]  # At each end, the class of each output. Unused in regression.


def steps_of(trees: Sequence[Tree]) -> Steps:
    parts, n_steps, n_ends = [], 0, 0
    for tree in trees:
        parts.append(part := _TreeSteps(tree, n_steps, n_ends).build())
        n_steps, n_ends = n_steps + len(part.steps), n_ends + len(part.answers)
    return Steps(*map(np.concatenate, zip(*parts, strict=True)))


class _TreeSteps:
    """One tree's steps: its splits, then its ends, then those added for intervals and blends."""

    def __init__(self, tree: Tree, first_step: int, first_answer: int) -> None:
        self.tree, self.first_step, self.first_answer = tree, first_step, first_answer
        nodes, splits = tree.nodes, tree.splits
        self.owners = np.zeros(len(splits), np.intp)
        self.owners[ranges(nodes["first_split"], nodes["n_splits"])] = np.repeat(
            np.arange(tree.node_count), nodes["n_splits"]
        )
        self.is_end = tree.is_leaf | (nodes["fallback"] == STOP)
        may_stop = (splits["on_missing"] == STOP) | (splits["on_unlisted"] == STOP)
        self.is_end[self.owners[may_stop]] = True
        self.end_steps = first_step + len(splits) + np.cumsum(self.is_end) - 1
        self.first_added = first_step + len(splits) + int(self.is_end.sum())
        self.added: list[tuple[Any, ...]] = []

        # Where a row goes when it enters each node, and when all of that node's splits pass.
        self.entries = np.where(tree.is_leaf, self.end_steps, first_step + nodes["first_split"])
        children = self.entries[nodes["first_child"] + np.maximum(nodes["fallback"], 0)]
        self.fallbacks = np.where(nodes["fallback"] == STOP, self.end_steps, children)
        for node in np.flatnonzero(nodes["fallback"] == BLEND).tolist():
            self.fallbacks[node] = self._blend(node)

    def build(self) -> Steps:
        tree, splits = self.tree, self.tree.splits
        own, kinds, ends = np.arange(len(splits)), splits["kind"], np.flatnonzero(self.is_end)
        steps = np.zeros(len(splits) + len(ends), STEP)
        steps["scale"], steps["fork"] = 1, NONE
        at_splits, at_ends = steps[: len(splits)], steps[len(splits) :]
        for field in ("if_missing", "if_low", "if_high"):
            at_ends[field] = self.end_steps[ends]
        at_ends["feature"], at_ends["answer"] = NONE, self.first_answer + np.arange(len(ends))

        # At a split by levels, a negative code is an unseen level, and any other an unlisted one.
        is_nominal, unlisted = kinds == LEVELS, splits["on_unlisted"]
        low = np.where(is_nominal, np.where(unlisted < 0, PASS, unlisted), kinds == REVERSED)
        high = np.where(is_nominal, unlisted, kinds != REVERSED)
        at_splits["feature"] = splits["feature"]
        at_splits["threshold"] = np.where(kinds >= LEVELS, -0.5, splits["threshold"])
        at_splits["if_missing"] = self._after(own, splits["on_missing"])
        at_splits["if_low"], at_splits["if_high"] = self._after(own, low), self._after(own, high)
        for index in np.flatnonzero(kinds == INTERVALS).tolist():
            branches = tree.branches[splits["first_branch"][index] :][: splits["n_branches"][index]]
            targets = self._after(np.full(len(branches), index), branches["child"]).tolist()
            search = self._bisect(splits["feature"][index], branches["key"].tolist(), targets)
            at_splits["if_low"][index] = at_splits["if_high"][index] = search

        counts = splits["n_branches"][is_nominal]
        branches = tree.branches[ranges(splits["first_branch"][is_nominal], counts)]
        levels, listing = np.zeros(len(branches), LEVEL), np.repeat(own[is_nominal], counts)
        levels["step"], levels["code"] = self.first_step + listing, branches["key"]
        levels["next"] = self._after(listing, branches["child"])

        steps = np.concatenate([steps, np.array(self.added, STEP)])
        classes = tree.majority[ends] if tree.is_classifier else ends[:, None]
        return Steps(steps, levels, self.entries[:1], tree.answers(ends), classes)

    def _after(self, splits: NDArray[Any], outcomes: NDArray[Any]) -> NDArray[Any]:
        """The step that follows when each split answers with a child, PASS or STOP."""
        owners, nodes = self.owners[splits], self.tree.nodes
        is_last = splits + 1 == nodes["first_split"][owners] + nodes["n_splits"][owners]
        passed = np.where(is_last, self.fallbacks[owners], self.first_step + splits + 1)
        children = self.entries[nodes["first_child"][owners] + np.maximum(outcomes, 0)]
        return np.select(
            [outcomes == PASS, outcomes == STOP], [passed, self.end_steps[owners]], children
        )

    def _add(self, *fields: Any) -> int:
        self.added.append((*fields, 0))
        return self.first_added + len(self.added) - 1

    def _bisect(self, feature: int, tops: list[float], targets: list[int]) -> int:
        """A step that finds the first interval whose top a value does not pass."""
        if len(targets) == 1:
            return targets[0]
        half = len(targets) // 2
        low = self._bisect(feature, tops[:half], targets[:half])
        high = self._bisect(feature, tops[half:], targets[half:])
        return self._add(feature, tops[half - 1], low, low, high, 1.0, NONE)

    def _blend(self, node: int) -> int:
        """A step that sends a row to every child, in proportion to the children's weights."""
        tree = self.tree
        children = range(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
        steps = [
            self._jump(self.entries[child], scale=tree.weight[child] / tree.weight[node])
            for child in children
            if tree.weight[child] > 0
        ]
        while len(steps) > 1:  # Pair them up, so that many children take few rounds.
            pairs = zip(steps[::2], steps[1::2], strict=False)
            forks = [self._jump(one, fork=other) for one, other in pairs]
            steps = forks + steps[2 * len(forks) :]
        return steps[0]

    def _jump(self, target: int, scale: float = 1.0, fork: int = NONE) -> int:
        return self._add(NONE, 0.0, target, target, target, scale, fork)
