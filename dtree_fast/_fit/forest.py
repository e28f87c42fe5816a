"""Grow the trees of a forest from one sample."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample, SharedSort
from .._utils.progress import Progress
from .._utils.threads import ThreadPool, count_threads
from ..tree import Tree
from .growth import grow
from .params import GrowParams
from .rows import training_rows

_Kept = TypeVar("_Kept")


class Bag(NamedTuple):
    """One tree's rows. A row weighs its count times its weight, and is one row in size limits."""

    counts: NDArray[np.intp] | None  # How often each row was drawn. None is once each.
    weights: NDArray[np.float64] | None


def grow_forest(
    sample: Sample,
    params: GrowParams,
    seeds: Sequence[int],
    bag_of: Callable[[int], Bag],
    keep: Callable[[Tree], _Kept],
    n_jobs: int | None,
    progress: Progress,
) -> list[_Kept]:
    """For each seed, what `keep` makes of the tree grown on `bag_of(seed)`.

    Both are called on the growing thread, so only a few bags and whole trees exist at a time.
    The bags' weights stand in place of the sample's.
    """
    table, shared_sort = sample.table.by_columns(), SharedSort()
    is_poisson = params.criterion == "poisson"
    if is_poisson:  # A bad target is refused even if no bag draws it.
        training_rows(sample, params)

    def grow_member(seed: int) -> _Kept:
        counts, weights = bag_of(seed)
        if counts is not None:
            weights = counts.astype(np.float64) if weights is None else counts * weights
        own = replace(params, seed=seed)
        if is_poisson and counts is not None and not sample.targets[counts > 0].any():
            own.criterion = "squared_error"  # A bag of zeros gives one leaf, which predicts zero.
        return keep(grow(Sample(table, sample.targets, weights, shared_sort), own, 1, progress))

    progress.n_trees = len(seeds)
    with ThreadPool(min(count_threads(n_jobs), len(seeds)), progress) as pool:
        return pool.map(grow_member, seeds)
