"""Encoded rows with their targets and weights."""

from __future__ import annotations

from dataclasses import dataclass
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.data.table import Table


class Given(NamedTuple):
    """A call's rows as the user passed them, for the user's own splitters and scorers."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any


class SharedDataset:
    """Holds the core's `Dataset` for several trees, so that their table is sorted or coded once."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.dataset: Any = None


@dataclass(frozen=True)
class Sample:
    """What a tree is grown from or pruned against.

    `targets` has shape (n_rows, n_outputs) and holds int32 class indices or float64 values.
    `weights` includes class weights, and is None where every row counts once.
    """

    table: Table
    targets: NDArray[Any]
    weights: NDArray[np.float64] | None = None
    shared_dataset: SharedDataset | None = None

    def take(self, rows: NDArray[np.integer[Any]]) -> Sample:
        weights = None if self.weights is None else self.weights[rows]
        return Sample(self.table.take(rows), self.targets[rows], weights)

    def masked_targets(self) -> NDArray[Any]:
        """The targets, with a weighted row's in place of those of the rows of no weight.

        Such rows may hold a placeholder, such as -1 or 1e308, which must not be refused or set
        the scale of the others.
        """
        if self.weights is None or self.weights.all():
            return self.targets
        return np.where(
            self.weights[:, None] > 0, self.targets, self.targets[self.weights.argmax()]
        )


def rows_per_weight(mean_weight: float) -> float:
    """How many rows a unit of weight stands for, in rules that count rows.

    Weights that average below one, such as AdaBoost's, are read as if they averaged one.
    """
    return max(1.0, 1.0 / mean_weight)
