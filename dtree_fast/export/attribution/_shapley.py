"""The SHAP values of some trees' average, worked out one tree at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import roots_legendre

from ..._core.data.table import Table
from ..._core.tree.shapley import TreeShap
from ..._data.schema import Schema
from ..._utils.plurals import counted
from ..._utils.progress import Progress
from ..._utils.threads import ThreadPool
from ...tree import Tree

# A task's work, in rows × nodes × points. Ctrl-C and the progress bar wait for a task to end, and
# a very short one is not worth handing to a thread.
_MOST_WORK = 1 << 25
_LEAST_WORK = 1 << 18
# A signal may not wake a thread that waits for the pool, so each wait is kept short.
_TASKS_PER_THREAD = 8
_BLOCK_ROWS = 32  # The kernel takes this many rows at once.


class Shapley(NamedTuple):
    values: NDArray[np.float64]  # Of shape (rows, len(columns), slots).
    columns: NDArray[np.intp]  # Those that `values` holds. Every other contributes nothing.
    base_values: NDArray[np.float64]  # Of shape (slots,).


def points_needed(n_columns: int) -> int:
    """The Gauss-Legendre points for paths that test up to `n_columns` different columns."""
    # n points are exact up to degree 2n - 1, and the degree is n_columns - 1. Long paths need
    # fewer: the integrand is a Bernstein polynomial with bounded coefficients, so the error falls
    # as exp(-2n² / n_columns), which is below the rounding of float64 at the second count.
    return max(1, ceil(min(n_columns / 2, sqrt(21 * n_columns))))


@lru_cache(maxsize=64)
def _quadrature(n_points: int) -> NDArray[np.float64]:
    """The points and weights for an integral from 0 to 1."""
    points, weights = roots_legendre(n_points)
    return np.array([(points + 1) / 2, weights / 2])


def zeros(n_rows: int, n_columns: int, n_slots: int) -> NDArray[np.float64]:
    try:
        return np.zeros((n_rows, n_columns, n_slots))
    except MemoryError:
        raise MemoryError(
            f"The contributions of {counted(n_rows, 'row')}, {counted(n_columns, 'column')} and "
            f"{counted(n_slots, 'class or output', 'classes or outputs')} "
            f"need {8e-9 * n_rows * n_columns * n_slots:,.1f} GB. "
            "Pass fewer rows at a time."
        ) from None


def _tested_columns(trees: Sequence[Tree], n_features: int) -> NDArray[np.intp]:
    is_tested = np.zeros(n_features, bool)
    for tree in trees:
        is_tested[tree.splits["feature"]] = True
    is_tested[0] |= not is_tested.any()  # So that the result is never an empty array.
    return np.flatnonzero(is_tested)


def shapley_values(
    trees: Sequence[Tree], schema: Schema, table: Table, n_threads: int, verbose: bool | None
) -> Shapley:
    """The values of a table that is dense or stored by rows."""
    n_rows, n_features, n_slots = table.n_rows, schema.n_features, sum(schema.n_classes.tolist())
    # A sparse table is often far wider than the part of it that the trees test.
    columns = _tested_columns(trees, n_features) if table.is_sparse else np.arange(n_features)
    places = np.zeros(n_features, np.int32)
    places[columns] = np.arange(len(columns))
    values, base_values = zeros(n_rows, len(columns), n_slots), np.zeros(n_slots)
    # Of two classes, one loses what the other gains.
    is_binary = schema.classes is not None and schema.n_classes.tolist() == [2]

    def add(tree: Tree) -> NDArray[np.float64]:
        kernel = TreeShap(tree, places, len(columns), n_slots)
        rule = _quadrature(points_needed(kernel.most_columns))
        row_work = tree.node_count * rule.shape[1]
        work = min(max(n_rows * row_work // n_threads, _LEAST_WORK), _MOST_WORK)
        step = _BLOCK_ROWS * ceil(work / row_work / _BLOCK_ROWS)

        def add_rows(start: int) -> None:
            stop = min(start + step, n_rows)
            kernel.add(table, start, stop, rule, 1 / len(trees), is_binary, values)
            progress.advance((stop - start) / n_rows)

        # Threads divide the rows, not the trees, so they share one result and cannot change it.
        starts, at_once = range(0, n_rows, step), _TASKS_PER_THREAD * n_threads
        if len(starts) == 1:
            add_rows(0)
        else:
            for first in range(0, len(starts), at_once):
                pool.map(add_rows, starts[first : first + at_once])
        return kernel.base_values

    with Progress(verbose, "Explaining") as progress, ThreadPool(n_threads, progress) as pool:
        progress.n_trees = len(trees)
        for tree in trees:
            base_values += add(tree)
    if is_binary:
        flat = values.reshape(-1)
        np.subtract(0.0, flat[1::2], out=flat[::2])
    return Shapley(values, columns, base_values / len(trees))
