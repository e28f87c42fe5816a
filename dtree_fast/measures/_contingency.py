"""Weights by branch and class, from which every measure follows."""

from __future__ import annotations

from math import inf, log2
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.encode import factorize


def bits_per_unit(base: float) -> float:
    if not isinstance(base, Real) or not 1 < float(base) < inf:
        raise ValueError(f"base must be a finite number above 1. Got {base!r} instead.")
    return log2(base)


def bits(weights: NDArray[Any], totals: Any = None) -> float:
    """The mean surprise at each weight's share of its total, which by default is their sum."""
    shares = weights / (weights.sum() if totals is None else totals)
    logs = np.log2(shares, out=np.zeros(len(shares)), where=shares > 0)
    return float(0.0 - weights / weights.sum() @ logs)


def impurity(weights: NDArray[Any], totals: Any = None) -> float:
    """The chance that two draws from the same total differ."""
    totals = weights.sum() if totals is None else totals
    return float(weights / weights.sum() @ ((totals - weights) / totals))


class Contingency:
    """The weight of each pair of a branch and a class that occurs. Measures are in bits."""

    def __init__(
        self, branches: NDArray[Any], classes: NDArray[Any], weights: NDArray[Any] | None
    ) -> None:
        n_classes = int(classes.max()) + 1
        # Only the pairs that occur are counted, as both sides may differ in every row.
        codes, pairs = factorize(branches.astype(np.int64) * n_classes + classes)
        cells = np.bincount(codes, weights)
        self.cells, pairs = cells[cells > 0], pairs[cells > 0]
        self.branches = np.bincount(pairs // n_classes, self.cells)
        self.classes = np.bincount(pairs % n_classes, self.cells)
        self._branch_totals = self.branches[pairs // n_classes]

    def conditional_entropy(self) -> float:
        return bits(self.cells, self._branch_totals)

    def gain(self) -> float:
        # Rounding can leave the difference a hair outside its bounds.
        gain = bits(self.classes) - self.conditional_entropy()
        return max(0.0, min(gain, bits(self.branches)))

    def gini_index(self) -> float:
        return impurity(self.cells, self._branch_totals)


def ratio(gain: float, split_information: float) -> float:
    return gain / split_information if split_information > 0 else 0.0
