"""The validated cost of every tree in a cost-complexity sequence."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._core.losses import Probes
from .._sample import Sample
from .._threads import Team, count_threads
from ..tree import Tree
from ._folds import Fold
from ._held_out import Routed, weights_of
from .base import Job

_Result = TypeVar("_Result")
_FOLDS_AT_A_TIME = 64  # Bounds the memory that their results take.


class Trial(NamedTuple):
    """A tree, and the rows that test its prunings."""

    tree: Tree
    least: NDArray[np.float64]  # Per node: the least probe at which it is a leaf.
    parent: NDArray[np.int32] | None
    rows: NDArray[np.intp]


class Validated(NamedTuple):
    cost: NDArray[np.float64]
    standard_error: NDArray[np.float64]


class Trials(NamedTuple):
    """The folds of a sample, each to be tested at every probe."""

    job: Job
    sample: Sample
    probes: Probes
    folds: list[Fold]
    prepare: Callable[[Fold], Trial]

    def map(self, function: Callable[[Trial], _Result]) -> Iterator[_Result]:
        """The function's result for each fold, in order whatever the number of threads."""
        size = min(count_threads(self.job.n_jobs), len(self.folds))
        with Team(size, self.job.progress) as team:
            for first in range(0, len(self.folds), _FOLDS_AT_A_TIME):
                batch = self.folds[first : first + _FOLDS_AT_A_TIME]
                yield from team.map(lambda fold: function(self.prepare(fold)), batch)

    def changes(
        self, trial: Trial, weights: NDArray[np.float64], loss: str, unit: float = 1.0
    ) -> NDArray[np.float64]:
        """How Σ w·loss, Σ w²·loss and Σ w²·loss² of the trial's rows move at each probe."""
        tested = replace(self.sample.take(trial.rows), weights=weights)
        changes = np.zeros((len(self.probes) + 1, 3))  # The last row is for what no probe reaches.
        Routed(trial.tree, tested, loss, trial.parent).add_changes(
            trial.least, self.probes, unit, changes
        )
        return changes[:-1]

    def repeats(self) -> float:
        """How often a tested row is tested. Testing it again does not shrink the error."""
        tested = np.concatenate([fold.test for fold in self.folds])
        return len(tested) / np.count_nonzero(np.bincount(tested))


def mean_loss(trials: Trials, unit: float) -> Validated:
    """The mean loss over all tested rows. `unit` is a typical loss."""
    weights = weights_of(trials.sample)
    weights = weights / 2.0 ** np.floor(np.log2(weights.max()))
    totals = np.zeros((len(trials.probes), 3))
    loss = trials.job.loss
    for changes in trials.map(lambda trial: trials.changes(trial, weights[trial.rows], loss, unit)):
        totals += changes
    tested = np.concatenate([weights[fold.test] for fold in trials.folds])
    losses, weighted, squared = np.cumsum(totals, axis=0).T
    mean = np.maximum(losses, 0) / tested.sum()
    spread = np.maximum(squared - 2 * mean * weighted + mean * mean * np.square(tested).sum(), 0)
    return Validated(mean * unit, np.sqrt(spread * trials.repeats()) / tested.sum() * unit)


def mean_of_folds(trials: Trials, costs: Iterator[NDArray[Any]]) -> Validated:
    """The mean of the folds' costs, leaving out folds where they are not all defined."""
    defined = np.array([cost for cost in costs if np.isfinite(cost).all()])
    if not len(defined):
        raise ValueError(
            "scoring is undefined on every set of held-out rows. Use a cv with larger or "
            "stratified folds, or another scoring."
        )
    if len(defined) == 1:
        return Validated(defined[0], np.full(len(trials.probes), np.nan))
    variance = defined.var(axis=0, ddof=1) * trials.repeats() / len(defined)
    return Validated(defined.mean(axis=0), np.sqrt(variance))
