"""scikit-learn rounds every value to float32 before it tests it. This keeps our decisions exact."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGEST = np.finfo(np.float32).max
_SMALLEST = np.finfo(np.float32).smallest_normal
_SIGN_BIT = 1 << 31
_UP, _DOWN = np.float32(np.inf), np.float32(-np.inf)


def _round_down(values: NDArray[np.float64]) -> NDArray[np.float32]:
    nearest = values.astype(np.float32)
    with np.errstate(over="ignore"):  # Nothing lies below the least float32.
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


def spaced(thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The thresholds, sorted, less those that have no float32 between them and the one before."""
    distinct = np.unique(thresholds[np.abs(thresholds) < _LARGEST])
    return distinct[np.unique(_round_down(distinct), return_index=True)[1]]


def _tops(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """The largest float32 that stands for the values up to each of these rising thresholds.

    It is the threshold rounded down. Where that would leave no float32 for the values between two
    thresholds, the upper one moves up.
    """
    # Apart from the sign, a float's bits count the floats from zero to it.
    rounded = _round_down(np.clip(thresholds, -_LARGEST, _LARGEST))
    places = abs(rounded).view(np.int32) * np.where(rounded < 0, -1, 1)
    ranks = np.arange(len(places))
    highest = int(_LARGEST.view(np.int32)) - len(places)  # It leaves a float32 above the last.
    places = np.minimum(np.maximum.accumulate(places - ranks), highest) + ranks
    return (abs(places) + _SIGN_BIT * (places < 0)).astype(np.uint32).view(np.float32)


def moved_apart(thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
    """What stands for these rising thresholds after `round_between`. Most stay as they are."""
    tops = _tops(thresholds)
    is_kept = (tops <= thresholds) & (thresholds < np.nextafter(tops, _UP))
    return np.where(is_kept, thresholds, tops)


def round_between(values: NDArray[Any], thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """The nearest float32 to each value that keeps its side of all these rising thresholds."""
    tops = _tops(thresholds)
    gaps = np.searchsorted(thresholds, values)
    least, most = np.append(-_LARGEST, np.nextafter(tops, _UP)), np.append(tops, _LARGEST)
    return np.clip(values, least[gaps], most[gaps]).astype(np.float32)
