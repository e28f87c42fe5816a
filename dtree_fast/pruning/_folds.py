"""Which rows are held out. A fold gives them weight zero, so that the table is not copied."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, check_cv
from sklearn.utils import check_random_state

from .._core.data.sorting import argsort
from .._data.reading.cells import as_levels, read_array
from .._data.reading.targets import refuse_missing
from .._data.sample import Sample
from .._utils.plurals import counted
from ._held_out import weights_of
from .base import Job


class Fold(NamedTuple):
    test: NDArray[np.intp]  # Rows of positive weight.
    train: NDArray[np.intp] | None = None  # None for all the others, which saves their memory.

    def training_sample(self, sample: Sample) -> Sample:
        if self.train is None:
            weights = weights_of(sample).copy()
            weights[self.test] = 0
        else:
            weights = weights_of(sample) * np.bincount(self.train, minlength=len(sample.targets))
        return replace(sample, weights=weights)


def _weighted_rows(sample: Sample) -> NDArray[np.intp]:
    weights = sample.weights
    return np.arange(len(sample.targets)) if weights is None else np.flatnonzero(weights)


def _in_order(rows: NDArray[np.intp]) -> NDArray[np.intp]:
    return rows[argsort(rows)]


def _shuffled(sample: Sample, job: Job, random_state: Any) -> NDArray[np.intp]:
    """The rows in random order, but class by class, so that dealing them out is stratified."""
    rows = check_random_state(random_state).permutation(_weighted_rows(sample))
    if job.schema.classes is None:
        return rows
    return rows[argsort(sample.targets[rows, 0])]


def _groups(sample: Sample, job: Job) -> NDArray[Any] | None:
    if job.given is None or job.given.groups is None:
        return None
    groups = np.asarray(job.given.groups)
    if groups.shape != (len(sample.targets),):
        raise ValueError(
            f"groups needs one label for each row. X has {counted(len(sample.targets), 'row')}, "
            f"but groups has shape {groups.shape}."
        )
    refuse_missing(as_levels(read_array(groups, "groups")).is_missing(), "groups")
    return groups


def _split_groups(splitter: Any, rows: NDArray[np.intp], groups: NDArray[Any]) -> list[Fold]:
    if len(np.unique(groups[rows])) < 2:
        raise ValueError("groups holds one group, so none can be held out. It needs at least two.")
    return [Fold(rows[test]) for _, test in splitter.split(rows, groups=groups[rows])]


def hold_out(sample: Sample, job: Job, fraction: float, random_state: Any) -> Fold | None:
    """One fold that tests a share of the rows or the groups, or None if there is one row."""
    if (groups := _groups(sample, job)) is not None:
        splitter = GroupShuffleSplit(1, test_size=fraction, random_state=random_state)
        return _split_groups(splitter, _weighted_rows(sample), groups)[0]
    rows = _shuffled(sample, job, random_state)
    if len(rows) < 2:
        return None
    count = min(max(round(fraction * len(rows)), 1), len(rows) - 1)
    return Fold(_in_order(rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)]))


def make_folds(sample: Sample, job: Job, cv: Any, random_state: Any) -> list[Fold]:
    """The folds that `cv` describes. A number gives fewer if rows are few, and none for one."""
    groups = _groups(sample, job)
    if not isinstance(cv, Integral):
        return _splitters_folds(sample, job, cv, groups)
    if groups is not None:
        rows = _weighted_rows(sample)
        count = min(int(cv), max(len(np.unique(groups[rows])), 2))
        return _split_groups(
            GroupKFold(count, shuffle=True, random_state=random_state), rows, groups
        )
    rows = _shuffled(sample, job, random_state)
    count = min(int(cv), len(rows))
    return [Fold(_in_order(rows[first::count])) for first in range(count)] if count > 1 else []


def _splitters_folds(sample: Sample, job: Job, cv: Any, groups: NDArray[Any] | None) -> list[Fold]:
    assert job.given is not None
    targets = sample.targets[:, 0] if sample.targets.shape[1] == 1 else sample.targets
    rows, has_weight, folds = np.arange(len(targets)), weights_of(sample) > 0, []
    # A splitter would take the keys of a dict of columns for its rows.
    X = rows[:, None] if isinstance(job.given.X, dict) else job.given.X
    for split in check_cv(cv).split(X, targets, groups):
        try:
            train, test = (rows[np.asarray(part)] if len(part) else rows[:0] for part in split)
        except IndexError as error:
            raise ValueError(f"cv gives indices that are not rows of X: {error}") from None
        if has_weight[train].any() and has_weight[test].any():
            uses = np.bincount(np.append(train, test), minlength=len(rows))
            folds.append(Fold(test[has_weight[test]], None if (uses == 1).all() else train))
    if not folds:
        raise ValueError(
            "cv gives no split with rows of positive weight on both sides. A generator serves "
            "only one fit, so pass the splitter itself or a list."
        )
    return folds
