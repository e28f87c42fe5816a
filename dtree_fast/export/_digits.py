"""How many digits a number is shown with."""

from __future__ import annotations

from itertools import count
from math import ceil, floor, frexp, inf, ldexp, log10, remainder
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .._tree.records import ranges
from ..tree import Tree

Sides = tuple[str, str, str]  # The signs for the values below and above a threshold, and its text.
Zeros = Literal["all", "one", "none"]  # Which trailing zeros are kept: 2.00, 2.0 or 2.
# The training values below and above a threshold, then the range that its rounded text must lie in.
# A random split has NaN, as it never sorts its rows.
Window = tuple[float, float, float, float]
# Thresholds that are closer than this share of their window differ only by rounding.
_SAME = 1e-5
_TYPED_DIGITS = 6  # A float32 holds any number of so many digits.


def windows(tree: Tree, max_depth: float) -> dict[tuple[int, float], Window]:
    """The window of each (column, threshold) above `max_depth`.

    A rounded threshold must divide the node's training rows as the exact one does, and stay nearer
    to it than to any other threshold on the column.
    """
    splits = tree.splits
    if max_depth < len(splits) and max_depth < tree.max_depth:
        nodes = tree.nodes[tree.depth < max_depth]
        splits = splits.take(ranges(nodes["first_split"], nodes["n_splits"]))
    order = np.lexsort((splits["threshold"], splits["feature"]))
    splits = splits.take(order[splits["threshold"][order] < inf])  # A split by levels has NaN.
    features, thresholds = splits["feature"], splits["threshold"]
    lows, highs = splits["low"], splits["high"]
    is_new = (features[1:] != features[:-1]) | (thresholds[1:] != thresholds[:-1])
    if np.count_nonzero(is_new) < len(is_new):
        starts = np.concatenate([[True], is_new]).nonzero()[0]
        features, thresholds = features[starts], thresholds[starts]
        lows, highs = np.maximum.reduceat(lows, starts), np.minimum.reduceat(highs, starts)
    neighbours = lows.tolist(), highs.tolist()
    halves = thresholds * 0.5  # Halved, so that nothing overflows.
    between = halves[1:] + halves[:-1]
    is_rival = (features[1:] == features[:-1]) & ((lows[1:] < between) | (between < highs[:-1]))
    if np.count_nonzero(is_rival):
        widths = highs / 2 - lows / 2
        is_rival &= halves[1:] - halves[:-1] > _SAME * np.minimum(widths[1:], widths[:-1])
        np.maximum(lows[1:], between, out=lows[1:], where=is_rival)
        np.minimum(highs[:-1], between, out=highs[:-1], where=is_rival)
    keys = zip(features.tolist(), thresholds.tolist(), strict=True)
    found = zip(*neighbours, lows.tolist(), highs.tolist(), strict=True)
    by_split = dict(zip(keys, found, strict=True))
    if "forced" in tree.extras:  # A threshold that the user gave is shown as it was given.
        given = tree.splits[tree.nodes["first_split"][tree.is_forced]]
        for key in given[["feature", "threshold"]].tolist():
            if key in by_split and _is_typed(key[1]):
                by_split[key] = (*by_split[key][:2], key[1], key[1])
    return by_split


def fixed(value: float, decimals: int, zeros: Zeros = "all") -> str:
    """A number with so many decimals, or with two digits if it would otherwise look like zero."""
    size = abs(value)
    if size >= 1e16:
        return f"{value:.6g}"
    if size < (0.05 if decimals else 0.5) and 0 < size * 10.0 ** min(decimals, 300) < 0.5:
        return f"{value:.2g}"
    if zeros == "all":
        return "%.*f" % (decimals, value)  # noqa: UP031 (a nested format is slower)
    return (repr if zeros == "one" else plain)(round(value, decimals))


def plain(value: float) -> str:
    """Every digit that a float needs, and no ".0"."""
    return repr(value).removesuffix(".0")


def _is_from_float32(value: float) -> bool:
    """Whether a float has many digits but few bits, as a float32 or the midpoint of two has."""
    has_few_bits = (frexp(value)[0] * 2**36).is_integer()
    return has_few_bits and 1e-30 < abs(value) < 2**23 and float(f"{value:.9g}") != value


def as_written(value: float) -> float:
    """A cell as its owner would write it: 0.1 for the float32 0.10000000149011612."""
    if _is_from_float32(value) and float(single := np.float32(value)) == value:
        return float(str(single))
    return value


def exact_threshold(value: float, window: Window | None) -> tuple[float, bool]:
    """A threshold without binary rounding noise, and whether to compare with it by < and not <=.

    `x <= 2.4499999999999997` becomes `x < 2.45`.
    """
    low, high = window[:2] if window else (-inf, inf)
    if _is_from_float32(value) and _is_float32(low) and _is_float32(high):
        # The float32 values on either side of the threshold both state it exactly.
        step = 2.0 ** (frexp(value)[1] - 24)
        below, above = (str(np.float32((value // step + k) * step)) for k in (0, 1))
        return (float(above), True) if len(above) < len(below) - 1 else (float(below), False)
    short = float(f"{value:.15g}")
    return (
        (short, short > value) if low <= short <= value or value < short <= high else (value, False)
    )


def _is_float32(value: float) -> bool:
    return (frexp(value)[0] * 2**24).is_integer() or abs(value) == inf


def _is_typed(value: float) -> bool:
    """Whether a value has few digits, as a price or a reading has and a computed ratio has not."""
    if not 1e-280 < (size := abs(value)) < 1e280:
        return not value
    digits = size / 10.0 ** floor(log10(size))
    if not 0.001 < digits * 1e11 % 1 < 0.999:  # 12 digits at most, but for rounding error.
        return True
    return _is_float32(value) and abs(remainder(digits, 1e-5)) <= digits * 2**-24  # Or 6.


def sides(value: float, window: Window | None, decimals: int | None, zeros: Zeros) -> Sides:
    """A threshold's signs and text.

    It is rounded only between computed values. Between typed ones, rounding would put a value with
    the same digits, such as 0.419 against 0.4185 shown as 0.42, on the wrong side.
    """
    if decimals is not None and window:
        low, high, least, limit = window
        text = fixed(value, decimals, zeros)
        if (rounded := float(text)) == value:
            return "<=", ">", text
        if not (_is_typed(low) and _is_typed(high)):
            if least <= rounded < limit:
                return "<=", ">", text
            for n_digits in count(max(2, floor(log10(abs(value))) + decimals + 2)):
                rounded = float(text := "%.*g" % (n_digits, value))  # noqa: UP031
                if least <= rounded < limit or rounded == value:
                    break
            # A float32 of the data, as C4.5's thresholds are, can be shorter in its exact form.
            if len(text) <= len(plain(exact_threshold(value, window)[0])):
                return "<=", ">", text
    number, is_strict = exact_threshold(value, window)
    text = plain(number) if decimals is None else fixed(number, decimals, zeros)
    text = text if float(text) == number else plain(number)
    return ("<", ">=", text) if is_strict else ("<=", ">", text)


def short_sides(value: float, low: float, high: float, decimals: int, zeros: Zeros) -> Sides | None:
    """The `sides` of a threshold that so many decimals state exactly, and None for any other.

    This needs only the training values beside it, and not its whole window.
    """
    text = fixed(value, decimals, zeros)
    if (short := float(text)) == value:
        return "<=", ">", text
    if len(text) > _TYPED_DIGITS or not abs(short - value) < 2**-23 * abs(value) < 1:
        return None
    mantissa, exponent = frexp(value)
    if not (mantissa * 2**36).is_integer():  # It is not between two float32 values.
        is_same = low <= short < high and abs(short - value) < 2**-51 * abs(value)
        steps_up = int(short > value) if is_same else -1
    elif _is_float32(low) and _is_float32(high):
        steps_up = round(ldexp(short, 24 - exponent)) - floor(mantissa * 2**24)
    else:
        return None
    return ("<=", ">", text) if steps_up == 0 else ("<", ">=", text) if steps_up == 1 else None


def distinguishing_decimals(values: NDArray[np.float64], least: int) -> NDArray[np.intp]:
    """The decimals for each prediction, so that 0.026 and 0.034 do not both read 0.03.

    Values may read alike only if they differ by under 1% of their size and of the whole range.
    """
    order = values.argsort()
    values, decimals = values[order], np.full(len(values), least)
    sizes = np.abs(values)
    tolerances = np.maximum(np.minimum(sizes, values[-1] - values[0]) / 100, sizes * 1e-12)
    for places in range(least, 16):
        with np.errstate(over="ignore", invalid="ignore"):
            rounded = values.round(places)
        firsts = np.flatnonzero(np.concatenate([[True], rounded[1:] != rounded[:-1], [True]]))
        spreads = (values[firsts[1:] - 1] - values[firsts[:-1]]).repeat(firsts[1:] - firsts[:-1])
        is_blurred = (spreads > tolerances) & (decimals == places)
        if not is_blurred.any():
            break
        decimals += is_blurred
    decimals[order] = decimals.copy()
    return decimals


def significant_digits(values: NDArray[np.float64]) -> int:
    """The digits that tell these predictions apart: four, or more if their range is narrow."""
    spread = float(values.max()) - float(values.min())
    size = float(np.abs(values).max())
    return max(4, ceil(log10(size / spread)) + 2) if size * 1e-12 < spread < inf else 4


def brief(value: float, digits: int = 4) -> str:
    """A statistic for the eye: about so many digits, with thousands separated."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:,.{digits}g}"


def percent(share: float) -> str:
    """A share with two digits of its distance from 0% or 100%: 0.026%, 2.6%, 26%, 97.4%."""
    distance = 100 * min(share, 1 - share)
    if not 1e-10 < distance < 10:
        return f"{share:.0%}"
    return f"{round(100 * share, 1 - floor(log10(distance))):.12g}%"


def percents(shares: float | list[float] | tuple[float, ...]) -> str:
    """The share of one output, or those of several."""
    return " and ".join(map(percent, shares if isinstance(shares, (list, tuple)) else [shares]))
