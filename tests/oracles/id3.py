"""ID3 as the textbook states it, with Fayyad and Irani's intervals."""

from collections import Counter
from math import log2

import numpy as np

ROUNDING = 1e-11


def entropy(labels):
    return -sum(n / len(labels) * log2(n / len(labels)) for n in Counter(labels).values())


def gain(branches, y):
    return entropy(y) - sum(
        np.mean(branches == b) * entropy(y[branches == b]) for b in set(branches)
    )


def first_best(scores):
    return next(i for i, score in enumerate(scores) if score >= max(scores) - ROUNDING)


def cuts(x, y, intervals):
    candidates = np.unique(x)[:-1]
    if len(candidates) == 0:
        return []
    cut = candidates[first_best([gain(x <= c, y) for c in candidates])]
    if not intervals:
        return [cut]
    left, right = x <= cut, x > cut
    k, k_left, k_right = (len(set(part)) for part in (y, y[left], y[right]))
    saved = k * entropy(y) - k_left * entropy(y[left]) - k_right * entropy(y[right])
    if gain(left, y) <= max(ROUNDING, (log2(len(y) - 1) + log2(3**k - 2) - saved) / len(y)):
        return []
    return [*cuts(x[left], y[left], True), cut, *cuts(x[right], y[right], True)]


def branches_of(x, y, is_nominal, intervals):
    known = ~np.isnan(x)
    bounds = np.unique(x[known]) if is_nominal else cuts(x[known], y[known], intervals)
    return np.where(known, np.searchsorted(bounds, x), -1)


def leaves(X, y, nominal, criterion, intervals, min_gain, rows=None):
    """The rows of each leaf."""
    rows = np.arange(len(y)) if rows is None else rows
    options = [branches_of(x, y[rows], j in nominal, intervals) for j, x in enumerate(X[rows].T)]
    scores = [gain(branches, y[rows]) for branches in options]
    if criterion == "gain_ratio":
        scores = [score / (entropy(b) or 1) for score, b in zip(scores, options, strict=True)]
    if max(scores) < max(ROUNDING, min_gain - ROUNDING):
        return [rows.tolist()]
    chosen = options[first_best(scores)]
    return [
        leaf
        for branch in set(chosen)
        for leaf in leaves(X, y, nominal, criterion, intervals, min_gain, rows[chosen == branch])
    ]
