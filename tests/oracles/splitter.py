"""A slow, obviously right CART splitter: try every split, in 80-digit arithmetic."""

from dataclasses import dataclass
from decimal import Decimal, localcontext
from itertools import combinations

import numpy as np

DIGITS = 80


def _cost_of_output(criterion, y, w):
    total = sum(w)
    if criterion in ("gini", "entropy"):
        classes = [sum(wi for yi, wi in zip(y, w, strict=True) if yi == k) for k in set(y)]
        if criterion == "gini":
            return total - sum(c * c for c in classes) / total
        return sum(c * (total / c).ln() for c in classes) / Decimal(2).ln()
    rows = list(zip(y, w, strict=True))
    if criterion == "absolute_error":
        return min(sum(wi * abs(yi - centre) for yi, wi in rows) for centre in set(y))
    mean = sum(yi * wi for yi, wi in rows) / total
    if criterion == "squared_error":
        return sum(wi * (yi - mean) ** 2 for yi, wi in rows)
    if criterion == "gamma":
        return sum(wi * (yi / mean - 1 - (yi / mean).ln()) for yi, wi in rows)
    return sum(wi * yi * (yi / mean).ln() for yi, wi in rows if yi)


@dataclass
class Problem:
    X: np.ndarray
    y: np.ndarray  # Of shape (n_rows, n_outputs).
    weights: np.ndarray
    criterion: str
    nominal: tuple = ()
    one_vs_rest: bool = False
    surrogate: bool = False
    min_rows: int = 1
    min_weight: float = 0.0
    signs: tuple = ()  # Monotonic constraints. Only the root's split is judged under them.

    def cost(self, rows):
        """Weight × impurity, summed over the outputs."""
        with localcontext(prec=DIGITS):
            w = [Decimal(float(self.weights[row])) for row in rows]
            outputs = [[Decimal(float(value)) for value in y] for y in self.y[rows].T]
            return sum(_cost_of_output(self.criterion, y, w) for y in outputs)

    def gain(self, left, right):
        with localcontext(prec=DIGITS):
            return self.cost(np.concatenate([left, right])) - self.cost(left) - self.cost(right)

    def allows(self, left, right):
        has_counts = self.y[np.concatenate([left, right])].any(axis=0)
        return all(
            len(side) >= self.min_rows
            and self.weights[side].sum() >= self.min_weight * (1 - 1e-12)
            and (self.criterion != "poisson" or (self.y[side].any(axis=0) == has_counts).all())
            for side in (left, right)
        )

    def keeps_order(self, column, left, right):
        means = [np.average(self.y[side, 0], weights=self.weights[side]) for side in (left, right)]
        return not self.signs or self.signs[column] * (means[0] - means[1]) <= 1e-15

    def _left_sets(self, column, values):
        if column not in self.nominal:
            return [values[: i + 1] for i in range(len(values))]
        sizes = {1, len(values)} if self.one_vs_rest else range(1, len(values) + 1)
        return [chosen for size in sizes for chosen in combinations(values, size)]

    def splits(self, rows):
        """Every allowed split, as (column, left rows, right rows)."""
        for column in range(self.X.shape[1]):
            x = self.X[rows, column]
            is_missing = np.isnan(x)
            for chosen in self._left_sets(column, sorted(set(x[~is_missing]))):
                below = np.isin(x, chosen)
                above = ~below & ~is_missing
                options = [(below, above)]
                if is_missing.any() and not self.surrogate:
                    options = [(below | is_missing, above), (below, above | is_missing)]
                for left, right in options:
                    sides = rows[left], rows[right]
                    if self.allows(*sides) and self.keeps_order(column, *sides):
                        yield column, *sides


def rows_by_node(model, X, rows):
    paths = model.decision_path(X).tocsc()
    return [np.intersect1d(paths[:, [node]].indices, rows) for node in range(paths.shape[1])]


def assert_every_split_is_best(model, problem, X=None):
    """Also check each node's size and impurity, and that no leaf could have been split."""
    tree = model.tree_
    members = rows_by_node(model, problem.X if X is None else X, np.flatnonzero(problem.weights))
    for node, rows in enumerate(members):
        cost, weight = float(problem.cost(rows)), problem.weights[rows].sum()
        is_pure = (problem.y[rows] == problem.y[rows[0]]).all()
        assert tree.n_node_samples[node] == len(rows)
        np.testing.assert_allclose(tree.weight[node], weight, rtol=1e-12)
        expected = 0 if is_pure else cost / weight / problem.y.shape[1]
        np.testing.assert_allclose(tree.impurity[node], expected, rtol=1e-9)
        gains = [problem.gain(left, right) for _, left, right in problem.splits(rows)]
        if tree.is_leaf[node]:
            assert is_pure or not gains or tree.depth[node] == model.max_depth
            continue
        left, right = members[tree.children_left[node]], members[tree.children_right[node]]
        if problem.surrogate:
            is_known = ~np.isnan(problem.X[:, tree.feature[node]])
            left, right = left[is_known[left]], right[is_known[right]]
        assert not is_pure
        assert problem.allows(left, right)
        assert float(max(gains) - problem.gain(left, right)) <= 1e-11 * cost
