"""Weights by branch and class, from which every measure follows."""

from __future__ import annotations

from math import inf, log2
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.criteria.registry import CLASS_CRITERIA
from .._core.data.encode import factorize


def bits_per_unit(base: float) -> float:
    if not isinstance(base, Real) or not 1 < float(base) < inf:
        raise ValueError(f"base must be a finite number above 1. Got {base!r} instead.")
    return log2(base)


def _of_one_run(criterion: str, weights: NDArray[Any]) -> float:
    sizes = np.array([len(weights)], np.intp)
    return float(
        CLASS_CRITERIA[criterion].impurities(np.ascontiguousarray(weights, np.float64), sizes)[0]
    )


def bits(weights: NDArray[Any]) -> float:
    """The entropy of the weights' shares."""
    return _of_one_run("entropy", weights)


def gini_impurity(weights: NDArray[Any]) -> float:
    return _of_one_run("gini", weights)


class Contingency:
    """The weight of each pair of a branch and a class that occurs. Measures are in bits."""

    def __init__(
        self, branches: NDArray[Any], classes: NDArray[Any], weights: NDArray[Any] | None
    ) -> None:
        n_classes = int(classes.max()) + 1
        # Only the pairs that occur are counted, as both sides may differ in every row.
        codes, pairs = factorize(branches.astype(np.int64) * n_classes + classes)
        cells = np.bincount(codes, weights).astype(np.float64, copy=False)
        self.cells, pairs = cells[cells > 0], pairs[cells > 0]
        self.branches = np.bincount(pairs // n_classes, self.cells)
        self.classes = np.bincount(pairs % n_classes, self.cells)
        self._cells_per_branch = np.bincount(pairs // n_classes)  # The pairs are sorted.

    def _mean_over_branches(self, criterion: str) -> float:
        impurities = CLASS_CRITERIA[criterion].impurities(self.cells, self._cells_per_branch)
        return float(self.branches / self.branches.sum() @ impurities)

    def conditional_entropy(self) -> float:
        return self._mean_over_branches("entropy")

    def gain(self) -> float:
        # Rounding can leave the difference a hair outside its bounds.
        gain = bits(self.classes) - self.conditional_entropy()
        return max(0.0, min(gain, bits(self.branches)))

    def gini_index(self) -> float:
        return self._mean_over_branches("gini")


def ratio(gain: float, split_information: float) -> float:
    return gain / split_information if split_information > 0 else 0.0
