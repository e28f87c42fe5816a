"""Intervals, tests for a shift, and the population stability index, for all leaves at once."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

Floats: TypeAlias = NDArray[np.float64]

ALPHA = 0.05  # Intervals are 95%, and flags have a false discovery rate of 5%.
_UPPER = 1 - ALPHA / 2
_Z = float(special.ndtri(_UPPER))


def ratio(top: Any, bottom: Any) -> Floats:
    """`top / bottom`, or NaN where `bottom` is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def wilson_interval(rate: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The interval of a class's rate. It has a width at 0% and at 100% too."""
    centre = rate * rows + _Z**2 / 2
    reach = _Z * np.sqrt(rows * np.maximum(rate * (1 - rate), 0) + _Z**2 / 4)
    low, high = ((centre + side * reach) / (rows + _Z**2) for side in (-1, 1))
    return np.where(rate <= 0, 0, low), np.where(rate >= 1, 1, high)


def _t(rows: Floats) -> Floats:
    """Student's quantile for a mean of so many rows. Blends can leave less than two."""
    degrees, places = np.unique(np.where(rows >= 2, rows - 1, np.nan), return_inverse=True)
    return special.stdtrit(degrees, _UPPER)[places]


def t_interval(mean: Floats, variance: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The interval of a mean, given that mean's variance. Equal values give none."""
    reach = _t(rows) * np.sqrt(np.where(variance > (1e-14 * mean) ** 2, variance, np.nan))
    return mean - reach, mean + reach


def gamma_interval(
    mean: Floats, variance: Floats, rows: Floats, unit: Floats
) -> tuple[Floats, Floats]:
    """The interval of a mean of counts or amounts, which is skewed and never below zero.

    It is the exact Poisson interval for a number of equal events with this mean and variance.
    Where the values are all equal, as when there was no event, one event adds `unit` to the mean.
    """
    has_spread = (variance > (1e-14 * mean) ** 2) & (rows >= 2)
    unit = np.where(has_spread, ratio(variance * (_t(rows) / _Z) ** 2, mean), unit)
    events = ratio(mean, unit)
    low = np.where(events == 0, 0, special.gammaincinv(events, 1 - _UPPER))
    return low * unit, special.gammaincinv(events + 1, _UPPER) * unit


def rates_differ(rate: Floats, rows: Any, other_rate: Floats, other_rows: Any) -> Floats:
    """The p-value of two rates' difference, by a likelihood-ratio test with Yates's correction.

    That is close to Fisher's exact test, and takes fractions of rows.
    """
    pooled = ratio(rate * rows + other_rate * other_rows, rows + other_rows)
    excess = (rate - pooled) * rows
    excess = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
    deviance = 0.0
    for count, side in (rows, 1), (other_rows, -1):
        for expected, sign in (count * pooled, side), (count * (1 - pooled), -side):
            deviance += 2 * special.kl_div(expected + sign * excess, expected)
    return np.where(excess == 0, 1.0, special.erfc(np.sqrt(np.maximum(deviance, 0) / 2)))


def means_differ(
    mean: Floats, variance: Floats, rows: Floats, other_mean: Floats, other_rows: Floats
) -> Floats:
    """The p-value of a t-test, given the first mean's variance. Both sets have the same spread."""
    error = np.sqrt(variance * (1 + ratio(rows, other_rows)))
    # The floor keeps rounding from counting as a difference between constant values.
    t = ratio(np.abs(mean - other_mean), np.maximum(error, 1e-9 * np.abs(mean) + 1e-150))
    return 2 * special.stdtr(np.where(rows >= 2, rows - 1, np.nan), -t)


def discoveries(p_values: Floats) -> NDArray[np.bool_]:
    """Mark the tests that Benjamini and Hochberg's procedure rejects. NaN is no test."""
    is_found, is_tested = np.zeros(p_values.shape, bool), ~np.isnan(p_values)
    is_found[is_tested] = stats.false_discovery_control(p_values[is_tested].clip(0, 1)) <= ALPHA
    return is_found


def psi_parts(share: Floats, rows: float, other_share: Floats, other_rows: float) -> Floats:
    """Each leaf's part of the population stability index.

    Its logarithm is infinite for a leaf that is empty on one side, which therefore gets half a row,
    or the other side's share if that is less.
    """
    new = np.where(share > 0, share, np.minimum(0.5 / rows, other_share))
    old = np.where(other_share > 0, other_share, np.minimum(0.5 / other_rows, share))
    return np.nan_to_num((new - old) * np.log(ratio(new, old)))


def psi_by_chance(n_leaves: int, rows: float, other_rows: float) -> float:
    """The index that two samples of one population stay under 95% of the time."""
    limit = special.chdtri(n_leaves - 1, ALPHA) if n_leaves > 1 else 0.0
    return float(limit * (1 / rows + 1 / other_rows))


def area_under_roc(score: Floats, rate: Floats, weight: Floats) -> float:
    """The chance that a row of the class is in a leaf of a higher score than another row is."""
    ranks = np.unique(score, return_inverse=True)[1]
    hits = np.bincount(ranks, np.nan_to_num(rate) * weight)
    others = np.bincount(ranks, weight) - hits
    return float(ratio(hits @ (others.cumsum() - others / 2), hits.sum() * others.sum()))
