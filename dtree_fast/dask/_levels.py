"""Growth as the client directs it: level by level across the workers, and then by subtrees."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from heapq import heapreplace
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.grow.frontier import choose_column, keep_best_first, midpoints
from .._fit.growth import assemble
from .._fit.params import GrowParams
from .._tree.records import Records
from ..tree import Tree, trusted_tree
from . import _nodes, _subtrees
from ._cluster import Cluster, Remote
from ._loading import Loaded
from ._nodes import Selection
from ._sizes import hand_over_size

# Shares of the progress bar, which a row earns by leaving the shared levels and by ending.
_LEVELS, _SUBTREES = 0.2, 0.4


class Node(NamedTuple):
    """A leaf of the tree so far that may yet be split."""

    place: int  # What `places` holds for its rows.
    n_rows: int
    depth: int
    position: int  # Among the nodes of its depth, from the left. Grafting keeps that.


def grow(cluster: Cluster, table: Loaded, params: GrowParams, hand_over_rows: int | None) -> Tree:
    growth = _Growth(cluster, table, _params_apart(params), hand_over_rows)
    while growth.shared:
        growth.split_level()
    tree = growth.finish()
    if params.max_leaves is not None:
        tree = tree.cut(~keep_best_first(tree, params.max_leaves))[0]
    records = Records(*map(np.copy, tree.records))
    records.splits["agreement"] = 1  # It held the tolerances.
    return assemble(table.units, params, records, {})


def _params_apart(params: GrowParams) -> GrowParams:
    """Settings under which subtrees, grown apart, have every split that best-first growth keeps."""
    if params.max_leaves is None:
        return params
    # A subtree could spend its leaves on a multiway split that the whole tree has no room for.
    max_leaves = None if params.nominal == "multiway" else params.max_leaves
    max_depth = min(params.max_depth, params.max_leaves - 1)
    return replace(params, max_depth=max_depth, max_leaves=max_leaves)


class _Growth:
    def __init__(
        self, cluster: Cluster, table: Loaded, params: GrowParams, hand_over_rows: int | None
    ) -> None:
        self.cluster, self.table, self.params = cluster, table, params
        self.n_rows, self.n_columns = table.totals.rows, table.schema.n_features
        most_leaves = params.max_leaves or self.n_rows // params.min_leaf_rows
        if params.nominal != "multiway":
            most_leaves = min(most_leaves, 2 ** min(params.max_depth, 31))
        self.hand_over_rows = hand_over_rows or hand_over_size(
            cluster, self.n_rows, self.n_columns, most_leaves
        )
        self.shared = [Node(1, self.n_rows, 0, 0)]  # All of one depth, from the left.
        self.small: list[Node] = []
        self.places: Remote = None
        self.n_places = 2
        self.top: Tree | None = None

    def _select(self, nodes: list[Node]) -> Selection:
        return Selection([node.place for node in nodes], self.n_places)

    def _graft(self, nodes: list[Node], subtrees: list[Records]) -> Tree:
        if self.top is None:
            params = self.params
            return trusted_tree(subtrees[0], self.n_columns, params.n_classes, params.classifies)
        # Nodes of one depth are numbered from the left.
        by_depth = np.argsort(self.top.depth, kind="stable")
        starts = np.searchsorted(self.top.depth[by_depth], [node.depth for node in nodes])
        leaves = by_depth[starts + np.array([node.position for node in nodes], np.intp)]
        return self.top.graft(leaves.tolist(), subtrees)

    def _choose_columns(self) -> dict[Node, int]:
        """The winning column of each shared node."""
        cluster, params, nodes = self.cluster, self.params, self._select(self.shared)
        searches = [
            cluster.run(
                partial(_nodes.search_block, params, block.columns, nodes),
                *(block.ranked, self.table.rows, self.places),
                home=block.home,
            )
            for block in self.table.blocks
        ]
        winners = {}
        for node, *found in zip(self.shared, *cluster.fetch(searches), strict=True):
            weights, tolerances, candidates = zip(*found, strict=True)
            column = choose_column(params, weights[0], tolerances[0], b"".join(candidates))
            # Without a winner, any column gives the node's record as a leaf.
            winners[node] = max(column, 0)
        return winners

    def split_level(self) -> None:
        cluster, winners = self.cluster, self._choose_columns()
        order, records, published = [], [], []
        for block in self.table.blocks:
            if won := [node for node in self.shared if winners[node] in block.columns]:
                columns = [winners[node] for node in won]
                split = cluster.run(
                    partial(
                        _nodes.split_nodes, self.params, block.columns, self._select(won), columns
                    ),
                    *(block.cells, block.ranked, self.table.rows, self.places),
                    home=block.home,
                )
                order += won
                records.append(cluster.item(split, 0, block.home))
                published.append(cluster.item(split, 1, block.home))
        fetched = [stump for stumps in cluster.fetch(records) for stump in stumps]
        self.top = self._graft(order, fetched)
        parents = self._select(order)
        destinations = self._open_children(dict(zip(order, fetched, strict=True)))
        if self.shared or self.small:
            by_parent = [destinations[node] for node in order]
            task = partial(_nodes.move_rows, parents, by_parent, self.n_places, self.n_rows)
            self.places = cluster.run(task, self.places, published, home=None)

    def _open_children(self, stumps: dict[Node, Records]) -> dict[Node, NDArray[np.intp]]:
        """Replace the shared nodes by their children, and return each child's place."""
        params, parents, self.shared = self.params, self.shared, []
        n_small, position, destinations = len(self.small), 0, {}
        # The parents' places are used again, so that a place nearly always fits one byte.
        free = [parent.place for parent in parents]
        for parent in parents:
            children, depth = stumps[parent].nodes[1:], parent.depth + 1
            is_open = (children["n_rows"] >= params.min_split_rows) & (depth < params.max_depth)
            if params.classifies:
                is_open &= children["n_values"] > len(params.n_classes)
            destinations[parent] = np.zeros(len(children), np.intp)
            for child in np.flatnonzero(is_open).tolist():
                place = destinations[parent][child] = free.pop() if free else self.n_places
                self.n_places = max(self.n_places, place + 1)
                node = Node(place, int(children["n_rows"][child]), depth, position + child)
                (self.shared if node.n_rows > self.hand_over_rows else self.small).append(node)
            position += len(children)
        left = self._share(parents) - self._share(self.shared)
        ended = left - self._share(self.small[n_small:])
        self.cluster.progress.advance(_LEVELS * left + _SUBTREES * ended)
        return destinations

    def _share(self, nodes: list[Node]) -> float:
        return sum(node.n_rows for node in nodes) / self.n_rows

    def _batches(self) -> list[list[Node]]:
        """The small nodes, in even batches of about the hand-over size, or one for each thread."""
        n_threads = max(len(self.cluster.homes), 2)
        n_rows = sum(node.n_rows for node in self.small)
        # A hand-over size below that which memory asks for should not make more tasks.
        size = max(self.hand_over_rows, 10_000)
        n_batches = min(n_threads * ceil(n_rows / (size * n_threads)), len(self.small))
        loads = [(0, batch) for batch in range(n_batches)]
        batches: list[list[Node]] = [[] for _ in loads]
        for node in sorted(self.small, key=lambda node: -node.n_rows):
            load, batch = loads[0]
            batches[batch].append(node)
            heapreplace(loads, (load + node.n_rows, batch))
        return batches

    def _deal(self, batches: list[list[Node]]) -> list[list[Remote]]:
        """For each batch, its parts from each block. This lets go of the sorted blocks."""
        cluster, blocks, is_sent = (
            self.cluster,
            self.table.blocks,
            _subtrees.sends_values(self.params),
        )
        nodes = self._select([node for batch in batches for node in batch])
        sizes, parts = list(map(len, batches)), []
        for index, block in enumerate(blocks):
            dealt = cluster.run(
                partial(_subtrees.deal_block, is_sent[block.columns], nodes, sizes),
                block.cells if is_sent[block.columns].any() else None,
                *(block.ranked, self.table.rows, self.places),
                home=block.home,
            )
            parts.append([cluster.item(dealt, batch, block.home) for batch in range(len(sizes))])
            blocks[index] = block._replace(ranked=None)
        return list(map(list, zip(*parts, strict=True)))

    def finish(self) -> Tree:
        """Hand the small nodes over, and return the whole tree, still unscaled."""
        if not self.small:
            assert self.top is not None
            return self.top
        cluster, batches = self.cluster, self._batches()
        parts, records, neighbours = self._deal(batches), [], []
        for index, batch in enumerate(batches):
            depths, home = [node.depth for node in batch], cluster.home(index)
            task = partial(_subtrees.grow_subtrees, self.params, self._select(batch), depths)
            grown = cluster.run(task, parts.pop(0), self.table.rows, self.places, home=home)
            records.append(cluster.item(grown, 0, home))
            neighbours.append(cluster.item(grown, 1, home))
        values = [
            cluster.run(partial(_subtrees.look_up, b.columns), b.cells, neighbours, home=b.home)
            for b in self.table.blocks
        ]
        fetched = cluster.fetch(records, _SUBTREES * self._share(self.small))
        subtrees = [subtree for batch in fetched for subtree in batch]
        subtrees = self._with_thresholds(subtrees, np.concatenate(cluster.fetch(values)))
        return self._graft([node for batch in batches for node in batch], subtrees)

    def _with_thresholds(
        self, subtrees: list[Records], values: NDArray[np.float64]
    ) -> list[Records]:
        """Put the values that were looked up, block after block, in place of the row numbers."""
        splits = np.concatenate([subtree.splits for subtree in subtrees])
        asked = np.flatnonzero(~_subtrees.sends_values(self.params)[splits["feature"]])
        ends = [block.columns.stop for block in self.table.blocks]
        asked = asked[
            np.searchsorted(ends, splits["feature"][asked], "right").argsort(kind="stable")
        ]
        splits["low"][asked], splits["high"][asked] = values.T
        splits["threshold"][asked] = midpoints(*values.T)
        parts = np.split(splits, np.cumsum([len(subtree.splits) for subtree in subtrees])[:-1])
        return [tree._replace(splits=part) for tree, part in zip(subtrees, parts, strict=True)]
