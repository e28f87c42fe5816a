"""Rank each row's columns by their contributions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SIGNS = {"raises": np.positive, "lowers": np.negative, "both": np.abs}
_CELLS_AT_ONCE = 1 << 18
_ROUNDING = 1e-13  # Relative to the prediction's parts. A smaller contribution is no reason.


class Ranked(NamedTuple):
    """One entry for each reason, by row and then by rank, which starts at 0."""

    rows: NDArray[np.intp]
    ranks: NDArray[np.intp]
    places: NDArray[np.intp]  # On the second axis of the values.


def strongest(
    values: NDArray[np.float64],
    base_values: NDArray[np.float64],
    slots: NDArray[np.intp],
    top: int,
    effect: str,
) -> Ranked:
    """The `top` contributions with that effect on each row's slot. Ties go to the first column."""
    parts, step = [], max(1, _CELLS_AT_ONCE // values.shape[1])
    for start in range(0, len(values), step):
        own = slots[start : start + step]
        block = values[np.arange(start, start + len(own)), :, own]
        noise = _ROUNDING * (np.abs(block).sum(axis=1) + np.abs(base_values[own]))
        strengths = SIGNS[effect](block)
        order = np.argsort(-strengths, axis=1, kind="stable")[:, :top]
        rows, ranks = np.nonzero(np.take_along_axis(strengths, order, axis=1) > noise[:, None])
        parts.append((rows + start, ranks, order[rows, ranks]))
    return Ranked(*map(np.concatenate, zip(*parts, strict=True)))
