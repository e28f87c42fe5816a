"""The class that costs least under a loss matrix."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_TIE = 1e-12  # Losses within this share of each other differ only by rounding.
_CELLS_AT_A_TIME = 1 << 20


def least_loss(
    class_weights: Any, loss: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """For each row of class weights, dense or sparse, the first cheapest class and its loss."""
    classes, losses, step = [], [], _CELLS_AT_A_TIME // len(loss)
    exponent = np.frexp(loss.max())[1]  # Compared at a scale that cannot overflow.
    scaled = np.ldexp(loss, -exponent)
    for start in range(0, class_weights.shape[0], step):
        expected = class_weights[start : start + step] @ scaled
        least = expected.min(axis=1)
        classes.append((expected <= least[:, None] * (1 + _TIE)).argmax(axis=1))
        losses.append(least)
    with np.errstate(over="ignore"):
        return np.concatenate(classes), np.ldexp(np.concatenate(losses), exponent)
