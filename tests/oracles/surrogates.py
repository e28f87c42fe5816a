"""Breiman's surrogate splits by brute force, with an accident of rpart's as a switch."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

NO_SIDE = -1


class Rule(NamedTuple):
    """A split by `threshold`, whose low values take side `below`, or by `sides`, level by level."""

    feature: str
    threshold: float | None = None
    below: int | None = None
    sides: dict | None = None

    def apply(self, X):
        """Each row's side."""
        column = X[self.feature]
        if self.sides is not None:
            return np.array([self.sides.get(value, NO_SIDE) for value in column], int)
        is_below = column <= self.threshold
        return np.where(column.isna(), NO_SIDE, np.where(is_below, self.below, 1 - self.below))

    def flipped(self):
        if self.sides is None:
            return self._replace(below=1 - self.below)
        return self._replace(sides={level: 1 - side for level, side in self.sides.items()})


def threshold_rule(column, threshold, below):
    """An ordinal column's threshold counts its levels from zero."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return Rule(column.name, threshold, below)
    levels = enumerate(column.cat.categories)
    return Rule(column.name, sides={v: below if at <= threshold else 1 - below for at, v in levels})


def route(rules, X):
    """Each row's side by the first rule that gives it one."""
    sides = np.full(len(X), NO_SIDE)
    for rule in rules:
        sides = np.where(sides == NO_SIDE, rule.apply(X), sides)
    return sides


def surrogates(X, primary, needs_two_errors=False):
    """Up to five (rule, rows that agree), best first, for the node that holds the rows X."""
    sides, found = primary.apply(X), []
    to_beat = max((sides == 0).sum(), (sides == 1).sum())
    for name, column in X.drop(columns=primary.feature).items():
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        values = column.cat.codes.where(column.notna()) if is_categorical else column
        both = column.notna().to_numpy() & (sides != NO_SIDE)
        if is_categorical and not column.cat.ordered:
            codes = values.to_numpy()[both].astype(int)
            by_code, agreed = _by_levels(codes, sides[both], needs_two_errors)
            rule = Rule(name, sides={column.cat.categories[c]: s for c, s in by_code.items()})
        else:
            cut, agreed = _by_threshold(values.to_numpy()[both], sides[both])
            rule = cut and threshold_rule(column, *cut)
        if agreed > to_beat:
            found.append((rule, agreed))
    return sorted(found, key=lambda pair: -pair[1])[:5]


def _by_threshold(values, sides):
    best, most = None, 0
    for low, high in pairwise(np.unique(values)):
        is_below = values <= low
        if 2 <= is_below.sum() <= len(values) - 2:
            for below in 1, 0:
                if (agreed := (is_below == (sides == below)).sum()) > most:
                    best, most = ((low + high) / 2, below), agreed
    return best, most


def _by_levels(codes, sides, needs_two_errors):
    by_code, on_tie = {}, 0 if (sides == 0).sum() > (sides == 1).sum() else 1
    for code in np.unique(codes):
        left, right = np.bincount(sides[codes == code], minlength=2)
        by_code[code] = on_tie if left == right else int(right > left)
    sent = np.array([by_code[code] for code in codes], int)
    groups = np.bincount(sent == sides if needs_two_errors else sent, minlength=2)
    return by_code, (sent == sides).sum() if groups.min() >= 2 else 0
