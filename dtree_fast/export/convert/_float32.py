"""scikit-learn rounds every value to float32 before it tests it. This keeps our decisions exact."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...tree import Tree

_LARGEST = np.finfo(np.float32).max
_SMALLEST = np.finfo(np.float32).smallest_normal
_UP, _DOWN = np.float32(np.inf), np.float32(-np.inf)


def _round_down(values: NDArray[np.float64]) -> NDArray[np.float32]:
    nearest = values.astype(np.float32)
    return np.where(nearest > values, np.nextafter(nearest, _DOWN), nearest)


def _to_six_digits(values: NDArray[Any]) -> NDArray[np.float64]:
    """Float32 keeps all decimals of six significant digits apart, but not those of seven."""
    return np.array([f"{value:.5e}" for value in values.tolist()], np.float64)


def thresholds_after_rounding(splits: NDArray[Any]) -> NDArray[np.float64] | None:
    """Thresholds that give our decisions on values rounded to float32, or None if none can.

    The values that round to the same float32 as a threshold must all go one way. That is right
    only if the column can hold just one of them: if it holds float32 values, or short decimals.
    The training values on either side of the threshold show which kind it holds.
    """
    thresholds = splits["threshold"].copy()
    tested = np.flatnonzero(thresholds < np.inf)  # At infinity, a split tests for presence.
    beside = np.array([splits["low"][tested], splits["high"][tested]])
    # From 2**23, whole numbers may be integers or times that only happen to fit a float32.
    # The random splitter records no such values, and its NaN fails here too.
    if not ((beside == 0) | ((abs(beside) >= _SMALLEST) & (abs(beside) < 2**23))).all():
        return None
    is_decimal = (beside.astype(np.float32) != beside).any(axis=0)
    if any((_to_six_digits(values) != values).any() for values in beside[:, is_decimal]):
        return None
    exact = thresholds[tested[is_decimal]]
    rounded = exact.astype(np.float32)
    decimal = _to_six_digits(rounded)
    goes_left = np.where(decimal.astype(np.float32) == rounded, decimal <= exact, True)
    moved = np.where(goes_left, rounded, np.nextafter(rounded, _DOWN))
    thresholds[tested[is_decimal]] = np.where((rounded <= exact) == goes_left, exact, moved)
    return thresholds


def nearest_thresholds(splits: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Thresholds that keep the training values beside them apart in float32, and where none can."""
    if (exact := thresholds_after_rounding(splits)) is not None:
        return exact, np.zeros(len(splits), bool)
    with np.errstate(over="ignore"):
        low, high = (splits[side].astype(np.float32).astype(np.float64) for side in ("low", "high"))
    thresholds = splits["threshold"]
    # The random splitter records no neighbours, and fmin and fmax pass over its NaN.
    moved = np.fmax(low, np.fmin(thresholds, np.nextafter(high, -np.inf)))
    is_finite = thresholds < np.inf
    return np.where(is_finite, moved, thresholds), is_finite & (low == high)


def columns_cut_too_finely(tree: Tree) -> NDArray[np.intp]:
    """The columns that a node and its parent both cut, with no float32 between the two thresholds.

    Training rows lie between them, and no rounded value can. This finds lost splits in a tree of
    the random splitter, which does not record the values beside a threshold.
    """
    nodes = np.flatnonzero(~tree.is_leaf & (tree.threshold < np.inf))
    nodes = nodes[nodes > 0]
    parents = tree.parent[nodes]
    with np.errstate(over="ignore"):
        rounded = _round_down(tree.threshold)
    is_lost = (tree.feature[nodes] == tree.feature[parents]) & (rounded[nodes] == rounded[parents])
    return tree.feature[nodes[is_lost]]


def spaced(thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The thresholds, sorted, less those that have no float32 between them and the one before."""
    distinct = np.unique(thresholds[np.abs(thresholds) < _LARGEST])
    return distinct[np.unique(_round_down(distinct), return_index=True)[1]]


def round_between(values: NDArray[Any], thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """The nearest float32 to each value that is on the same side of all `spaced` thresholds."""
    tops = _round_down(thresholds)
    gaps = np.searchsorted(thresholds, values)
    least, most = np.append(-_LARGEST, np.nextafter(tops, _UP)), np.append(tops, _LARGEST)
    return np.clip(values, least[gaps], most[gaps]).astype(np.float32)
