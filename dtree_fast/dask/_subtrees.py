"""The tasks that finish nodes on one worker each, as they run on the workers.

A node travels as its part of the sorted columns. A threshold is found from ranks alone, so the
values stay behind: the subtree is grown on row numbers in their place, and the two neighbours of
each threshold are looked up afterwards.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.data.table import Table
from .._fit.params import GrowParams
from .._fit.presort import SortedColumns
from .._fit.rows import TrainingRows
from .._tree.records import Records
from ._nodes import Places, Selection, blank_table, deal, grow_node, node_rows, origins_of
from ._stored import BlockValues, Ranked

NEIGHBOURS = np.dtype([("feature", "u4"), ("low", "i4"), ("high", "i4")])  # -1 stands for +inf.


class NodePart(NamedTuple):
    """One node's part of one block."""

    entries: NDArray[np.uint64]
    n_distinct: NDArray[np.uint32]
    values: list[NDArray[Any] | None]  # By column.


def sends_values(params: GrowParams) -> NDArray[np.bool_]:
    """Mark the columns whose splits place rows by value."""
    return (params.n_levels > 0) | (params.numeric == "intervals")


def deal_block(
    is_sent: NDArray[np.bool_],
    nodes: Selection,
    batch_sizes: list[int],
    cells: BlockValues | None,
    ranked: Ranked,
    rows: TrainingRows,
    places: Places,
) -> list[list[NodePart]]:
    """For each batch of nodes, their parts. `cells` is needed only if values are sent."""
    members, parts = nodes.members(places), []
    table = blank_table(0, 1) if cells is None else Table(cells.data)
    for node, entries in zip(members, deal(ranked.entries, members), strict=True):
        origins = origins_of(rows, node)
        values = [table.column(j)[origins] if sent else None for j, sent in enumerate(is_sent)]
        parts.append(NodePart(entries, ranked.n_distinct.copy(), values))
    ends = np.cumsum(batch_sizes)
    return [parts[end - size : end] for size, end in zip(batch_sizes, ends, strict=True)]


def grow_subtrees(
    params: GrowParams,
    nodes: Selection,
    depths: list[int],
    blocks: list[list[NodePart]],
    rows: TrainingRows,
    places: Places,
) -> tuple[list[Records], NDArray[Any]]:
    """Each node's subtree, and the rows next to the thresholds that are still to be set."""
    subtrees, by_node = [], zip(*blocks, strict=True)
    for node, depth, parts in zip(nodes.members(places), depths, by_node, strict=True):
        row_numbers = np.asarray(origins_of(rows, node), np.float64)
        values = [
            row_numbers if v is None else np.require(v, requirements="A")
            for part in parts
            for v in part.values
        ]
        # These are copies, which the grower may reorder.
        entries = np.concatenate([part.entries for part in parts])
        columns = SortedColumns(entries, np.concatenate([part.n_distinct for part in parts]))
        own_params = replace(params, max_depth=params.max_depth - depth)
        subtrees.append(grow_node(own_params, node_rows(rows, node, Table(values)), columns))
        del entries, columns
    splits = np.concatenate([subtree.splits for subtree in subtrees])
    splits = splits[~sends_values(params)[splits["feature"]]]
    neighbours = np.empty(len(splits), NEIGHBOURS)
    for field in ("feature", "low", "high"):
        neighbours[field] = np.nan_to_num(splits[field], posinf=-1)
    return subtrees, neighbours


def look_up(columns: range, cells: BlockValues, batches: list[NDArray[Any]]) -> NDArray[np.float64]:
    """The values of the neighbours in these columns, in the order asked, as (low, high) pairs."""
    table, asked = Table(cells.data), np.concatenate(batches)
    asked = asked[(columns.start <= asked["feature"]) & (asked["feature"] < columns.stop)]
    rows = np.column_stack([asked["low"], asked["high"]])
    values = np.empty(rows.shape)
    order = np.argsort(asked["feature"])
    by_column = np.split(order, np.searchsorted(asked["feature"][order], columns[1:]))
    for position, at in enumerate(by_column):
        values[at] = table.column(position)[rows[at]]
    values[rows < 0] = np.inf
    return values
