"""Reduced-error pruning against a validation set."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from .._core.prune.blended import ErrorReducer
from .._core.prune.collapse import cheapest
from .._data.sample import Sample
from .._utils import parameters as allow
from ..tree import Tree
from ._folds import hold_out
from ._held_out import RoutedRows, weights_of
from ._nodes import check_in_range
from .base import Job, Pruned, Pruner, cut_and_record

_RULE = "Loss on the validation rows: prune if as_leaf <= as_subtree"


class ReducedError(Pruner):
    """Prune bottom-up wherever that does not raise the error on a validation set.

    The error is the misclassified weight, times its cost under `loss`, or in regression the
    criterion's loss. A fitted model's `prune` takes the validation set as X and y.

    Parameters
    ----------
    validation_fraction : float, default=0.3
        The share of the rows that `fit` holds out from growing, class by class. With `groups`,
        it is a share of the groups.
    random_state : int, RandomState or None, default=0
        Seeds the choice of those rows.
    """

    _constraints: ClassVar[allow.Constraints] = {
        "validation_fraction": [allow.share("()")],
        "random_state": allow.SEED,
    }
    _counts_classes = False

    def __init__(self, validation_fraction: float = 0.3, *, random_state: Any = 0) -> None:
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def grow_and_prune(self, sample: Sample, job: Job) -> Pruned:
        """Make the tree of a fit."""
        fold = hold_out(sample, job, float(self.validation_fraction), self.random_state)
        if fold is None:
            return super().grow_and_prune(sample, job)
        tree = job.grow(fold.training_sample(sample), job.n_jobs)
        return _reduce_error(tree, sample.take(fold.test), job)

    def prune(self, tree: Tree, job: Job) -> Pruned:
        """Prune a grown tree."""
        return _reduce_error(tree, job.rows("ReducedError needs the rows of a validation set"), job)


def _reduce_error(tree: Tree, validation: Sample, job: Job) -> Pruned:
    routed = RoutedRows(tree, validation, job.criterion, tree.loss)
    as_leaf, at_node = routed.whole.by_node()
    check_in_range(tree, as_leaf)
    if (blended := routed.blended) is None:
        return cut_and_record(tree, job, _RULE, as_leaf, *cheapest(tree, as_leaf, at_node, 0.0))
    labels = np.ascontiguousarray(blended.targets[:, 0])
    reducer = ErrorReducer(tree, blended.table, labels, weights_of(blended), job.tick)
    return cut_and_record(tree, job, _RULE, *reducer.prune(as_leaf, at_node))
