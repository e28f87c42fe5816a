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
_LEAST_IMPURITY = 1e-290  # Below it, those of the leaves lose digits to underflow.


def _objective(tree: Tree) -> float | None:
    """The leaves' weight × impurity, plus their errors, over the root's weight × impurity.

    It is None if the root is pure, or if the targets' scale puts impurities beyond float64.
    """
    weights, impurities = tree.nodes["weight"], tree.nodes["impurity"]
    if not (impurities[0] > _LEAST_IMPURITY and np.isfinite(impurities).all()):
        return None
    costs = weights / weights[0] * impurities
    if tree.is_classifier and tree.n_outputs == 1:
        costs += tree.errors / weights[0]
    return float(costs[tree.is_leaf].sum() / impurities[0])


def _losses(tree: Tree, sample: Sample, params: GrowParams) -> NDArray[np.float64]:
    """What each row adds to the objective. Classes are scored as Gini would score them."""
    answers, targets = tree.answer_rows(sample.table), sample.targets
    if not params.classifies:
        scale = np.abs(targets).max() or 1.0  # So that no square overflows.
        losses = CRITERIA[params.criterion].losses(
            (targets / scale).ravel(), (answers / scale).ravel()
        )
        return losses.reshape(targets.shape).sum(axis=1)
    slots = targets + tree.slot_starts[:-1]
    losses = np.square(answers).sum(axis=1) - 2 * np.take_along_axis(answers, slots, 1).sum(axis=1)
    return losses + (tree.n_outputs == 1) * (answers.argmax(axis=1) != slots[:, 0])


def is_better(searched: Tree, greedy: Tree, sample: Sample, params: GrowParams) -> bool:
    """Whether the searched tree has the lower objective, by more than rounding or chance."""
    n_rows = int(greedy.nodes["n_rows"][0])
    is_exempt = n_rows < _FEWEST_TESTED_ROWS or (params.classifies and n_rows > _MOST_TESTED_ROWS)
    after, before = _objective(searched), _objective(greedy)
    if after is not None and before is not None:
        is_lower = after < before - _ROUNDING
        if is_exempt or not is_lower:
            return is_lower
    if sample.weights is not None and not sample.weights.all():
        sample = sample.take(np.flatnonzero(sample.weights))
    weights = 1.0 if sample.weights is None else sample.weights / sample.weights.max()
    losses = _losses(greedy, sample, params)
    gains = weights * (losses - _losses(searched, sample, params))
    if is_exempt:
        return bool(gains.sum() > _ROUNDING * abs((weights * losses).sum()))
    least = 0 if params.classifies else _LEAST_IN_REGRESSION
    n_standard_errors = max(least, min(_CHANCE_ROWS / n_rows, _MOST_STANDARD_ERRORS))
    return bool(gains.sum() > n_standard_errors * gains.std() * sqrt(n_rows))
