"""Choose between the searched tree and the greedy one."""

from __future__ import annotations

from math import sqrt

import numpy as np
from numpy.typing import NDArray

from ..._core.criteria.registry import CRITERIA
from ..._data.sample import Sample
from ...tree import Tree
from ..params import GrowParams

# The fewer the rows, the more a search gains by chance. So a gain must exceed `_CHANCE_ROWS` / rows
# standard errors, up to a limit. Textbook tables are exempt, as are large tables of classes.
_CHANCE_ROWS, _MOST_STANDARD_ERRORS = 550, 2.0
_FEWEST_TESTED_ROWS, _MOST_TESTED_ROWS = 100, 2500
# Among any number of rows, a few far targets can bring a gain that new rows do not repeat.
_LEAST_IN_REGRESSION = 0.85
_ROUNDING = 1e-9


def _objective(tree: Tree) -> float:
    """The leaves' weight × impurity, plus their errors, over the root's weight × impurity."""
    nodes = tree.nodes
    # Gains are stored as shares, so unlike impurities they cannot overflow.
    share = 1 - tree.splits["improvement"][nodes["first_split"][~tree.is_leaf]].sum()
    if tree.is_classifier and tree.n_outputs == 1:
        share += tree.errors[tree.is_leaf].sum() / nodes["weight"][0] / nodes["impurity"][0]
    return float(share)


def _losses(tree: Tree, sample: Sample, params: GrowParams) -> NDArray[np.float64]:
    """What each row adds to the objective. Classes are scored as Gini would score them."""
    answers, targets = tree.answer_rows(sample.table), sample.targets
    if not params.classifies:
        scale = np.abs(targets).max()  # So that no square overflows.
        losses = CRITERIA[params.criterion].losses(
            (targets / scale).ravel(), (answers / scale).ravel()
        )
        return losses.reshape(targets.shape).sum(axis=1)
    slots = targets + tree.slot_starts[:-1]
    losses = np.square(answers).sum(axis=1) - 2 * np.take_along_axis(answers, slots, 1).sum(axis=1)
    return losses + (tree.n_outputs == 1) * (answers.argmax(axis=1) != slots[:, 0])


def is_better(searched: Tree, greedy: Tree, sample: Sample, params: GrowParams) -> bool:
    """Whether the searched tree has the lower objective, by more than rounding or chance."""
    if not _objective(searched) < _objective(greedy) - _ROUNDING:
        return False
    n_rows = int(greedy.nodes["n_rows"][0])
    if n_rows < _FEWEST_TESTED_ROWS or (params.classifies and n_rows > _MOST_TESTED_ROWS):
        return True
    gains = _losses(greedy, sample, params) - _losses(searched, sample, params)
    if sample.weights is not None:
        kept = sample.weights > 0
        gains = gains[kept] * (sample.weights[kept] / sample.weights.max())
    least = 0 if params.classifies else _LEAST_IN_REGRESSION
    n_errors = max(least, min(_CHANCE_ROWS / n_rows, _MOST_STANDARD_ERRORS))
    return bool(gains.sum() > n_errors * gains.std() * sqrt(n_rows))
