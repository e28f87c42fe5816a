"""How many digits a number is shown with."""

from __future__ import annotations

from math import floor, inf, log10
from typing import Literal

import numpy as np

from .._records import LEVELS, ranges
from ..tree import Tree

Zeros = Literal["all", "one", "none"]  # Which trailing zeros are kept: 2.00, 2.0 or 2.
Window = tuple[float, float]  # A threshold may be shown as any number v with low <= v < high.
# Thresholds that are closer than this share of their window differ only by rounding.
_SAME = 1e-5


def windows(tree: Tree, max_depth: float) -> dict[tuple[int, float], Window]:
    """For each (column, threshold) above `max_depth`, how far its text may stray.

    It must divide the node's training rows as the threshold does, and stay nearer to the
    threshold than to any other on the column.
    """
    splits = tree.splits
    if max_depth < tree.max_depth:
        nodes = tree.nodes[tree.depth < max_depth]
        splits = splits[ranges(nodes["first_split"], nodes["n_splits"])]
    splits = splits[(splits["kind"] < LEVELS) & (splits["threshold"] < inf)]
    if not len(splits):
        return {}
    splits = splits[np.lexsort((splits["threshold"], splits["feature"]))]
    features, thresholds = splits["feature"], splits["threshold"]
    is_new = (features[1:] != features[:-1]) | (thresholds[1:] != thresholds[:-1])
    starts = np.concatenate([[True], is_new]).nonzero()[0]
    features, thresholds = features[starts], thresholds[starts]
    lows = np.maximum.reduceat(splits["low"], starts)
    highs = np.minimum.reduceat(splits["high"], starts)
    halves, widths = thresholds / 2, highs / 2 - lows / 2  # Halved, so that nothing overflows.
    is_apart = halves[1:] - halves[:-1] > _SAME * np.minimum(widths[1:], widths[:-1])
    is_rival, between = is_apart & (features[1:] == features[:-1]), halves[1:] + halves[:-1]
    np.maximum(lows[1:], between, out=lows[1:], where=is_rival)
    np.minimum(highs[:-1], between, out=highs[:-1], where=is_rival)
    keys = zip(features.tolist(), thresholds.tolist(), strict=True)
    return dict(zip(keys, zip(lows.tolist(), highs.tolist(), strict=True), strict=True))


def fixed(value: float, decimals: int, zeros: Zeros = "all") -> str:
    """A number with so many decimals, or with two digits if it would otherwise look like zero."""
    size = abs(value)
    if size >= 1e16:
        return f"{value:.6g}"
    if size < 0.5 and 0 < size * 10.0 ** min(decimals, 300) < 0.5:
        return f"{value:.2g}"
    if zeros == "all":
        return f"{value:.{decimals}f}"
    return (repr if zeros == "one" else plain)(round(value, decimals))


def within(value: float, window: Window, decimals: int, zeros: Zeros) -> str:
    """The shortest text, of at least `decimals` decimals, that lies in the window."""
    low, high = window
    text = fixed(value, decimals, zeros)
    if low <= float(text) < high:
        return text
    if value:
        for n_digits in range(max(2, floor(log10(abs(value))) + decimals + 2), 17):
            if low <= float(text := f"{value:.{n_digits}g}") < high:
                return text
    return plain(value)


def plain(value: float) -> str:
    """Every digit that a float needs, and no ".0"."""
    return repr(value).removesuffix(".0")


def faithful(value: float, window: Window | None) -> tuple[str, bool]:
    """A threshold without binary rounding noise, and whether that text is above it.

    2.4499999999999997 becomes 2.45, which the caller compares by < in place of <=.
    """
    short = float(f"{value:.15g}")
    if window is not None and not (window[0] <= short <= value or value < short <= window[1]):
        short = value
    return plain(short), short > value


def brief(value: float) -> str:
    """A statistic for the eye: about four digits, with thousands separated."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def percent(share: float) -> str:
    """A share that reads as 0% or 100% only if it is that."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"


def percents(shares: float | tuple[float, ...]) -> str:
    """The share of one output, or those of several."""
    return " and ".join(map(percent, shares if isinstance(shares, tuple) else [shares]))
