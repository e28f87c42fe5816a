"""What a pruning method is given, and what it returns."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._data.sample import Given, Sample
from .._data.schema import Schema
from .._utils import parameters as allow
from .._utils.progress import Progress
from ..tree import Tree
from .decisions import Decisions
from .path import PruningPath


@dataclass(frozen=True)
class Job:
    """What a pruner may use beside the tree.

    Attributes
    ----------
    schema : Schema
        The model's columns and classes.
    criterion : str
        The impurity that the tree holds.
    is_monotonic : bool
        Whether a constraint has clipped the nodes' values.
    given, sample : or None
        The rows passed to `fit` or `prune`, as they came and encoded.
    grow : callable
        Takes a sample and `n_jobs`, and returns an unpruned tree. Threads may share it.
        For a tree that will be thrown away, `counts_rows=False` saves the work of `unweighted`.
        With `is_fold=True`, a forced split that the rows do not allow is left out, not refused.
    model_of : callable
        Takes a tree, and returns a fitted estimator that holds it.
    n_jobs : int or None
        The estimator's parameter.
    progress : Progress
        The progress bar.
    earlier_path : PruningPath or None
        The `pruning_path_` of the model that is being pruned.
    has_loss : bool
        Whether errors have costs, which the tree's `loss` holds.
    """

    schema: Schema
    criterion: str
    is_monotonic: bool
    given: Given | None
    sample: Sample | None
    grow: Callable[..., Tree]
    model_of: Callable[[Tree], Any]
    n_jobs: int | None
    progress: Progress
    earlier_path: PruningPath | None = None
    has_loss: bool = False

    def tick(self) -> None:
        """Update the progress bar, and raise if the fit was cancelled."""
        self.progress.advance(0.0)

    def rows(self, need: str, way_out: str = "") -> Sample:
        """The sample, or an error that says `need` and `way_out` if there is none."""
        if self.sample is None:
            raise ValueError(f"{need}. Pass them as model.prune(pruner, X, y). {way_out}".rstrip())
        return self.sample


class Pruned(NamedTuple):
    """A pruned tree, and the fitted attributes that tell how it was chosen."""

    tree: Tree
    findings: dict[str, Any]


class Pruner(BaseEstimator, metaclass=ABCMeta):
    """The base of the pruning methods. A new method implements `prune`."""

    _constraints: ClassVar[allow.Constraints] = {}
    _counts_classes: ClassVar[bool] = True
    _takes_several_outputs: ClassVar[bool] = False

    def check(self, job: Job) -> None:
        """Refuse bad parameters, and trees that the method is not defined for."""
        allow.check_parameters(self, self._constraints)
        if not self._counts_classes:
            return
        if job.schema.classes is None:
            refused = "regression trees"
        elif job.is_monotonic:
            refused = "trees with monotonic_cst, whose class weights are clipped"
        elif job.has_loss:
            refused = "trees with loss, as it takes all errors to cost the same"
        elif len(job.schema.classes) > 1 and not self._takes_several_outputs:
            refused = "trees with several outputs"
        else:
            return
        raise ValueError(
            f"{type(self).__name__} cannot prune {refused}. Use CostComplexity or ReducedError."
        )

    def grow_and_prune(self, sample: Sample, job: Job) -> Pruned:
        """Make the tree of a fit. A method that holds rows out overrides this."""
        return self.prune(job.grow(sample, job.n_jobs), job)

    @abstractmethod
    def prune(self, tree: Tree, job: Job) -> Pruned:
        """Prune a grown tree."""


def cut_and_record(
    tree: Tree,
    job: Job,
    rule: str,
    as_leaf: NDArray[np.float64],
    as_subtree: NDArray[np.float64],
    is_cut: NDArray[np.bool_],
) -> Pruned:
    """Cut the marked nodes, and keep the numbers that decided it."""
    is_cut = is_cut.astype(bool) & ~tree.is_forced
    pruned, origins = tree.cut(is_cut)
    decisions = Decisions.of(tree, job.schema, rule, as_leaf, as_subtree, is_cut, origins)
    return Pruned(pruned, {"pruning_decisions_": decisions})
