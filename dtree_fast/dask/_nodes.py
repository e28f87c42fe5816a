"""The tasks that grow the tree, as they run on the workers.

The sorted columns never change. What changes from level to level is `places`: for each row, the
number of the open node that holds it, or 0 once it is in a leaf. It is None at the root. A task
deals its columns out to the nodes, and each node is then an ordinary job for the local kernels.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.data.job import Job
from .._core.data.table import Table
from .._core.grow.frontier import Dealer, Scout, group_rows
from .._core.grow.growers import Grower
from .._fit.growth import as_records
from .._fit.params import GrowParams
from .._fit.presort import SortedColumns
from .._fit.rows import TrainingRows
from .._tree.records import Records
from .._utils.progress import Progress
from ..tree import trusted_tree
from ._stored import BlockValues, Ranked

_ROUTED_ROWS = 1 << 16  # At a time, since the router answers in eight bytes a row.

Places = NDArray[Any] | None
Members = NDArray[np.uint32] | None  # A node's rows, or None for all.


class Selection(NamedTuple):
    """Some of the open nodes."""

    places: list[int]
    n_places: int  # Of all open nodes, and the 0.

    def members(self, places: Places) -> list[Members]:
        if places is None:
            return [None]
        groups = np.full(self.n_places, len(self.places), np.int32)
        groups[self.places] = np.arange(len(self.places))
        return list(group_rows(np.require(places, requirements="A"), groups, len(self.places)))


def blank_table(n_rows: int, n_columns: int) -> Table:
    """A table that takes no memory, for work that needs only its shape."""
    return Table(np.broadcast_to(np.zeros((), np.float32), (n_rows, n_columns)))


def origins_of(rows: TrainingRows, members: Members) -> Members:
    """Where a node's rows are in the table, which also has the rows of weight zero."""
    if members is None or rows.origins is None:
        return rows.origins if members is None else members
    return rows.origins[members]


def node_rows(rows: TrainingRows, members: Members, table: Table) -> TrainingRows:
    """One node's rows, numbered from 0 in their original order, so that sums round alike."""
    targets, weights = rows.targets, rows.weights
    if members is not None:
        # Unlike `take`, indexing makes no 64-bit copy of the indices.
        by_output = [output[members] for output in targets]
        targets = by_output[0][None] if len(by_output) == 1 else np.stack(by_output)
        weights = None if weights is None else weights[members]
    return replace(rows, table=table, targets=targets, weights=weights, origins=None)


def deal(entries: NDArray[np.uint64], members: list[Members]) -> list[NDArray[np.uint64]]:
    """Each node's part of some sorted columns, with the ranks that they have in the whole."""
    nodes = [rows for rows in members if rows is not None]
    return Dealer(nodes, entries.shape[1]).deal(entries) if nodes else [entries]


def grow_node(params: GrowParams, rows: TrainingRows, columns: SortedColumns) -> Records:
    grower = Grower(Job(params, rows, columns), Progress())
    grower.notes_tolerances = True
    return as_records(grower.grow()[0])


def search_block(
    params: GrowParams,
    columns: range,
    nodes: Selection,
    ranked: Ranked,
    rows: TrainingRows,
    places: Places,
) -> list[tuple[float, float, bytes]]:
    """For each node, what `choose_column` needs to know of these columns."""
    params = replace(params, n_levels=params.n_levels[columns.start : columns.stop])
    members, found = nodes.members(places), []
    for node, entries in zip(members, deal(ranked.entries, members), strict=True):
        own_rows = node_rows(rows, node, blank_table(entries.shape[1], len(columns)))
        job = Job(params, own_rows, SortedColumns(entries, ranked.n_distinct))
        found.append(Scout(job, Progress()).search(columns.start))
        del job, own_rows
    return found


def split_nodes(
    params: GrowParams,
    columns: range,
    nodes: Selection,
    winners: list[int],
    cells: BlockValues,
    ranked: Ranked,
    rows: TrainingRows,
    places: Places,
) -> tuple[list[Records], list[NDArray[Any]]]:
    """For each node, a tree of one split on its winning column, and the child of each row."""
    table, members = Table(cells.data), nodes.members(places)
    grown = {}
    for winner in set(winners):
        won = [node for node, column in enumerate(winners) if column == winner]
        at = slice(winner - columns.start, winner - columns.start + 1)
        stump_params = replace(
            params, n_levels=params.n_levels[[winner]], max_depth=1, max_leaves=None
        )
        column, n_distinct = Table([table.column(at.start)]), ranked.n_distinct[at]
        parts = deal(ranked.entries[at], [members[node] for node in won])
        for node, entries in zip(won, parts, strict=True):
            own_rows = node_rows(rows, members[node], column)
            own_rows.origins = origins_of(rows, members[node])
            # Children that cannot be split leave the entries as they are.
            stump = grow_node(stump_params, own_rows, SortedColumns(entries, n_distinct))
            children = _children(stump, stump_params, own_rows)
            stump.splits["feature"] = winner
            grown[node] = stump, children
    stumps, sides = zip(*(grown[node] for node in range(len(winners))), strict=True)
    return list(stumps), list(sides)


def _children(stump: Records, params: GrowParams, rows: TrainingRows) -> NDArray[Any]:
    """The child that each row takes: one bit a row, unless there are more than two."""
    n_children = len(stump.nodes) - 1
    if n_children == 0:
        return np.empty(0, np.uint8)
    tree = trusted_tree(Records(*map(np.copy, stump)), 1, params.n_classes, params.classifies)
    children = np.empty(rows.targets.shape[1], np.min_scalar_type(n_children - 1))
    for start in range(0, len(children), _ROUTED_ROWS):
        run = slice(start, start + _ROUTED_ROWS)
        cells = rows.table.take(run if rows.origins is None else rows.origins[run])
        children[run] = tree.router.stops(cells) - 1
    return np.packbits(children) if n_children == 2 else children


def move_rows(
    nodes: Selection,
    destinations: list[NDArray[np.intp]],
    n_places: int,
    n_rows: int,
    places: Places,
    published: list[list[NDArray[Any]]],
) -> NDArray[Any]:
    """The places after a level. `destinations` gives each child of each node its place."""
    dtype = np.min_scalar_type(n_places - 1)
    moved = np.zeros(n_rows, dtype) if places is None else places.astype(dtype)
    all_children = (children for block in published for children in block)
    for node, targets, children in zip(
        nodes.members(places), destinations, all_children, strict=True
    ):
        if len(targets) == 2:
            children = np.unpackbits(children, count=n_rows if node is None else len(node))
        new_places = targets.astype(dtype)[children] if len(targets) else 0
        moved[slice(None) if node is None else node] = new_places
    return moved
