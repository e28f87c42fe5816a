"""How many digits a number is shown with."""

from __future__ import annotations

from math import floor, inf, log10

import numpy as np

from .._records import LEVELS, ranges
from ..tree import Tree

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
    order = np.lexsort((splits["threshold"], splits["feature"]))
    fields = (splits[name][order].tolist() for name in ("feature", "threshold", "low", "high"))
    found: dict[tuple[int, float], Window] = {}
    last, last_width = (-1, 0.0), 0.0
    for feature, threshold, low, high in zip(*fields, strict=True):
        key, width = (feature, threshold), high - low
        if key == last:
            low, high = max(low, found[key][0]), min(high, found[key][1])
        elif feature == last[0] and threshold - last[1] > _SAME * min(width, last_width):
            between = threshold / 2 + last[1] / 2
            low, found[last] = max(low, between), (found[last][0], min(found[last][1], between))
        found[key], last, last_width = (low, high), key, width
    return found


def fixed(value: float, decimals: int, pads: bool = True) -> str:
    """A number with so many decimals, or with two digits if it would otherwise look like zero."""
    size = abs(value)
    if size >= 1e16:
        return f"{value:.6g}"
    if size < 0.5 and 0 < size * 10.0 ** min(decimals, 300) < 0.5:
        return f"{value:.2g}"
    return f"{value:.{decimals}f}" if pads else repr(round(value, decimals))


def within(value: float, window: Window, decimals: int, pads: bool) -> str:
    """The shortest text, of at least `decimals` decimals, that lies in the window."""
    low, high = window
    text = fixed(value, decimals, pads)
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
