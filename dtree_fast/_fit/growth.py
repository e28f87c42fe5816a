"""From a sample and rules to a `Tree`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.data.job import Job
from .._core.data.presort import argsort
from .._core.grow.growers import Grower
from .._data.sample import Sample
from .._tree.records import DTYPES, THRESHOLD, Records
from .._utils.progress import Progress
from .._utils.threads import ThreadPool, count_threads
from ..tree import Tree, joined, trusted_tree
from .codes import code_columns
from .params import GrowParams
from .presort import pays_to_presort, presort
from .rows import TrainingRows, training_rows

_MIN_CELLS_FOR_THREADS = 50_000


def grow(sample: Sample, params: GrowParams, n_jobs: int | None, progress: Progress) -> Tree:
    rows = training_rows(sample, params)
    is_small = rows.targets.shape[1] * rows.table.n_columns < _MIN_CELLS_FOR_THREADS
    with ThreadPool(1 if is_small else count_threads(n_jobs), progress) as pool:
        coded, columns = code_columns(rows, params, progress), None
        if pays_to_presort(rows, params):
            wanted = None if coded is None else coded.others
            columns = presort(rows, pool, progress, sample.shared_sort, wanted)
        parts = grow_records(Job(params, rows, columns, coded), pool, progress)
        del coded, columns
        return assemble(rows, params, *parts, run=pool.map)


def grow_records(
    job: Job, pool: ThreadPool, progress: Progress
) -> tuple[Records, dict[int, Records]]:
    """The top of the tree, and by leaf the subtrees that other threads grew, all unscaled."""
    grower = Grower(job, progress, pool if pool.size > 1 else None)
    top, subtrees = grower.grow()
    return as_records(top), {leaf: as_records(buffers) for leaf, buffers in subtrees}


def as_records(buffers: tuple[Any, ...]) -> Records:
    return Records(*map(np.frombuffer, buffers, DTYPES))


def assemble(
    rows: TrainingRows,
    params: GrowParams,
    top: Records,
    subtrees: dict[int, Records],
    run: Callable[..., Any] = map,
) -> Tree:
    """Join grown records into a tree in the user's units."""
    root = top.nodes[0]
    root_cost = root["weight"] * root["impurity"] * len(params.n_classes)
    list(run(lambda part: _restore_units(part, rows, params, root_cost), [top, *subtrees.values()]))
    if params.selection == "c45":
        _snap_thresholds([top, *subtrees.values()], rows)
    shape = rows.table.n_columns, params.n_classes, params.classifies
    tree = trusted_tree(top, *shape)
    if subtrees:
        tree = trusted_tree(joined(tree, subtrees, run), *shape)
    is_depth_first = params.max_leaves is None and params.missing != "blend"
    return tree if is_depth_first else tree.cut(tree.is_leaf)[0]


def _restore_units(
    records: Records, rows: TrainingRows, params: GrowParams, root_cost: float
) -> None:
    if root_cost > 0:
        records.splits["improvement"] /= root_cost
    if rows.weight_unit != 1:
        records.nodes["weight"] *= rows.weight_unit
        if params.classifies:
            records.values["amount"] *= rows.weight_unit
    if rows.target_exponent:
        with np.errstate(over="ignore", under="ignore"):
            records.values["amount"] = np.ldexp(records.values["amount"], rows.target_exponent)
            records.nodes["impurity"] = np.ldexp(records.nodes["impurity"], rows.impurity_exponent)


def _snap_thresholds(parts: list[Records], rows: TrainingRows) -> None:
    """Lower each of C4.5's midpoints to the nearest value in the whole training set."""
    features = [np.where(p.splits["kind"] == THRESHOLD, p.splits["feature"], -1) for p in parts]
    for feature in np.setdiff1d(np.concatenate(features), [-1]):
        column = rows.table.column(feature)
        known = column if rows.origins is None else column[rows.origins]
        known = known[argsort(known)].astype(np.float64)
        for part, tested in zip(parts, features, strict=True):
            at = np.flatnonzero(tested == feature)
            splits = part.splits[at]
            # A value within rounding of the midpoint counts as the midpoint.
            reach = splits["threshold"] + 2.0**-51 * np.maximum(-splits["low"], splits["high"])
            last = np.searchsorted(
                known, np.minimum(reach, np.nextafter(splits["high"], -np.inf)), "right"
            )
            part.splits["threshold"][at] = part.splits["low"][at] = known[last - 1]
            part.splits["high"][at] = known[last]
