"""Small random tables for property tests."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

import dtree_fast as dt

CLASS_CRITERIA = ("gini", "entropy")
CRITERIA = (*CLASS_CRITERIA, "squared_error", "poisson", "absolute_error", "gamma")


def cart(criterion, **parameters):
    is_classifier = criterion in CLASS_CRITERIA
    kind = dt.DecisionTreeClassifier if is_classifier else dt.DecisionTreeRegressor
    return kind(criterion=criterion, **parameters)


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    criterion: str

    @property
    def target(self):
        return self.y[:, 0] if self.y.shape[1] == 1 else self.y


def make_weights(rng, n_rows, kind):
    weights = {
        "equal": np.ones(n_rows),
        "whole": rng.integers(0, 4, n_rows).astype(float),
        "real": rng.uniform(0.1, 3, n_rows),
        "uneven": 10.0 ** rng.uniform(-30, 0, n_rows),
    }[kind]
    weights[0] = weights[0] or 1
    return weights


def make_targets(rng, shape, criterion):
    if criterion in CLASS_CRITERIA:
        return rng.integers(0, rng.choice([2, 2, 3, 5]), shape)
    y = rng.integers(0, 4, shape) * (rng.uniform(1, 9, shape) if rng.random() < 0.5 else 0.1)
    y[0] += 1
    return y + 0.05 * (criterion == "gamma")


@st.composite
def cases(
    draw,
    criteria=CRITERIA,
    weights=("equal", "equal", "whole", "real", "uneven"),
    rows=(2, 24),
    values=(2, 4, 7, 1000),
    outputs=(1, 1, 1, 1, 1, 2, 2, 5),
):
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    criterion, n_rows = str(rng.choice(criteria)), rng.integers(*rows, endpoint=True)
    shape = n_rows, rng.integers(1, 5)
    X = (rng.integers(0, rng.choice(values, shape[1]), shape) - 1).astype(float)
    X[rng.random(shape) < rng.choice([0, 0, 0.8])] = 0
    X[rng.random(shape) < rng.choice([0, 0.25])] = np.nan
    y = make_targets(rng, (n_rows, rng.choice(outputs)), criterion)
    return Case(X, y, make_weights(rng, n_rows, rng.choice(weights)), criterion)


def assert_same_splits(one, other):
    """The two models ask the same questions in the same order."""
    one, other = one.tree_, other.tree_
    for field in ("first_child", "n_children", "fallback"):
        np.testing.assert_array_equal(one.nodes[field], other.nodes[field])
    for field in ("feature", "kind", "threshold"):
        np.testing.assert_array_equal(one.splits[field], other.splits[field])
    np.testing.assert_array_equal(one.branches, other.branches)


def assert_same_tree(one, other):
    """The two models' records are equal to the bit."""
    for ours, theirs in zip(one.tree_.records, other.tree_.records, strict=True):
        assert ours.tobytes() == theirs.tobytes()
