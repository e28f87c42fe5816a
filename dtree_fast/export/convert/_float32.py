"""Our thresholds compare float64 values. These keep their decisions for a reader of float32."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGEST = np.finfo(np.float32).max
_UP, _DOWN = np.float32(np.inf), np.float32(-np.inf)


def _round_down(values: NDArray[np.float64]) -> NDArray[np.float32]:
    nearest = values.astype(np.float32)
    return np.where(nearest > values, np.nextafter(nearest, _DOWN), nearest)


def thresholds_after_rounding(splits: NDArray[Any]) -> NDArray[np.float64]:
    """Thresholds for values that were rounded to float32. NaN where none splits the same rows.

    Only the values that round to the same float32 as the threshold are in doubt. They all go
    one way: that of a training value among them, or else that of the likeliest value.
    """
    threshold, low, high = splits["threshold"], splits["low"], splits["high"]
    with np.errstate(over="ignore", invalid="ignore"):
        doubtful, low32, high32 = (v.astype(np.float32) for v in (threshold, low, high))
        likeliest = doubtful.astype(np.float64)
        # In float64 data that is the threshold, or the short decimal that it missed by rounding.
        wide = np.flatnonzero((low32 != low) | (high32 != high))
        decimal = doubtful[wide].astype(str).astype(np.float64)
        is_near = np.isclose(decimal, threshold[wide], rtol=1e-12, atol=0)
        likeliest[wide] = np.where(is_near, decimal, threshold[wide])
        goes_left = (doubtful == low32) | ((likeliest <= threshold) & (doubtful != high32))
        moved = np.where(goes_left, doubtful, np.nextafter(doubtful, _DOWN))
    result = np.where((doubtful <= threshold) == goes_left, threshold, moved)
    is_separable = (low32 < high32) & np.isfinite(low32) & np.isfinite(high32)
    return np.where(threshold == np.inf, np.inf, np.where(is_separable, result, np.nan))


def spaced(thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
    """As many of the thresholds as leave a float32 in each gap, sorted."""
    distinct = np.unique(thresholds[np.abs(thresholds) < _LARGEST])
    return distinct[np.unique(_round_down(distinct), return_index=True)[1]]


def round_between(values: NDArray[Any], thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """The nearest float32 to each value that is on the same side of all `spaced` thresholds."""
    tops = _round_down(thresholds)
    gaps = np.searchsorted(thresholds, values)
    least, most = np.append(-_LARGEST, np.nextafter(tops, _UP)), np.append(tops, _LARGEST)
    return np.clip(values, least[gaps], most[gaps]).astype(np.float32)
