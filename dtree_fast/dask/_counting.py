"""A grown tree's `unweighted` figures, from runs of rows that the workers send down it."""

from __future__ import annotations

from copy import copy
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.data.table import Table
from .._data.sample import Sample
from .._fit.row_counts import Sums, sums_at_leaves, with_row_counts
from .._fit.rows import TrainingRows
from ..tree import Tree
from ._cluster import Cluster
from ._loading import Loaded
from ._nodes import targets_of
from ._sizes import row_runs
from ._stored import BlockValues


def count_rows(cluster: Cluster, table: Loaded, tree: Tree) -> Tree:
    """The tree with the counts that a local fit stores."""
    tested = np.unique(tree.splits["feature"]).tolist()
    runs = row_runs(cluster, table.totals.rows, len(tested))
    pieces = [
        [
            cluster.run(
                partial(_cut_run, run, block.columns.start, columns),
                *(block.cells, table.rows),
                home=block.home,
            )
            for run in runs
        ]
        for block in table.blocks
        if (columns := [column for column in tested if column in block.columns])
    ]
    shared = cluster.run(partial(copy, tree), home=cluster.home(0))
    sums = [
        cluster.run(
            partial(_count_run, run),
            *(shared, table.rows, [of_block.pop(0) for of_block in pieces]),
            home=cluster.home(index),
        )
        for index, run in enumerate(runs)
    ]
    return with_row_counts(tree, reduce(add, (cluster.fetch([part])[0] for part in sums)))


# The rest runs on the workers.


def _cut_run(
    run: slice, first_column: int, columns: list[int], cells: BlockValues, rows: TrainingRows
) -> list[tuple[int, NDArray[Any]]]:
    table, chosen = Table(cells.data), run if rows.origins is None else rows.origins[run]
    return [(column, table.column(column - first_column)[chosen].copy()) for column in columns]


def _count_run(run: slice, tree: Tree, rows: TrainingRows, pieces: list[Any]) -> Sums:
    targets = targets_of(rows, run)
    columns = [np.zeros(len(targets), np.float32)] * tree.n_features
    for piece in pieces:
        for column, values in piece:
            columns[column] = np.require(values, requirements="A")
    return sums_at_leaves(tree, Sample(Table(columns), targets))
