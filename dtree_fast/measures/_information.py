"""Measures of one or two columns of labels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.data.encode import factorize_objects
from .._data.reading.cells import Levels, UnsupportedTypeError, as_levels, read_array
from .._data.reading.targets import read_weights, split_outputs
from .._utils.plurals import counted
from .._utils.values import identity, is_missing
from ._contingency import Contingency, bits, bits_per_unit, gini_impurity, ratio


def _read_labels(labels: Any, name: str) -> Levels:
    if isinstance(labels, (list, tuple)) and any(isinstance(v, tuple) for v in labels[:1]):
        labels = np.fromiter(labels, object, len(labels))
    try:
        column, *others = split_outputs(labels, len(labels), name).columns
    except UnsupportedTypeError:
        # A tree could not show labels such as tuples, but they can be counted.
        codes, values = factorize_objects(np.fromiter(labels, object, len(labels)))
        return Levels(codes, [None if is_missing(value) else value for value in values])
    if others:
        raise ValueError(f"{name} must be one column of labels, but has {len(others) + 1}.")
    return as_levels(read_array(column, name) if isinstance(column, np.ndarray) else column)


def _codes(labels: Any, name: str) -> NDArray[np.intp]:
    """A number for each label. Missing is a label of its own."""
    if isinstance(labels, str) or not hasattr(labels, "__len__") or not len(labels):
        raise ValueError(
            f"{name} must be a list or column with at least one label. Got {labels!r}."
        )
    levels = _read_labels(labels, name)
    numbers: dict[Any, int] = {None: 0}
    found = [numbers.setdefault(identity(value), len(numbers)) for value in levels.values]
    return levels.spread(found, 0, np.intp)


def _distribution(labels: Any, counts: Any, sample_weight: Any, name: str) -> NDArray[Any]:
    if counts is None:
        codes = _codes(labels, name)
        return np.bincount(codes, read_weights(sample_weight, len(codes)))
    if labels is not None or sample_weight is not None:
        raise ValueError("counts takes the place of y and sample_weight, so give it alone.")
    counts = list(counts.values() if isinstance(counts, Mapping) else counts)
    weights = read_weights(counts, len(counts), "counts")
    assert weights is not None
    return weights


def _contingency(x: Any, y: Any, sample_weight: Any) -> Contingency:
    branches, classes = _codes(x, "x"), _codes(y, "y")
    if len(branches) != len(classes):
        raise ValueError(f"x has {counted(len(branches), 'value')}, but y has {len(classes):,}.")
    return Contingency(branches, classes, read_weights(sample_weight, len(classes)))


def entropy(
    y: Any = None, *, counts: Any = None, sample_weight: ArrayLike | None = None, base: float = 2
) -> float:
    """Compute the entropy H(D) = −Σ p log p.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        Labels of any type.
    counts : array-like or mapping, optional
        Each class's count or probability, in place of `y`.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    base : float, default=2
        The base of the logarithm.

    Returns
    -------
    float

    Examples
    --------
    >>> round(entropy(counts=[9, 5]), 3)
    0.94
    """
    return bits(_distribution(y, counts, sample_weight, "y")) / bits_per_unit(base)


def gini(y: Any = None, *, counts: Any = None, sample_weight: ArrayLike | None = None) -> float:
    """Compute the Gini impurity 1 − Σ p².

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        Labels of any type.
    counts : array-like or mapping, optional
        Each class's count or probability, in place of `y`.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.

    Returns
    -------
    float

    Examples
    --------
    >>> gini(["是", "否"])
    0.5
    """
    return gini_impurity(_distribution(y, counts, sample_weight, "y"))


def joint_entropy(
    x: Any, y: Any, *, sample_weight: ArrayLike | None = None, base: float = 2
) -> float:
    """Compute H(A, D), the entropy of the pairs of a value and a label.

    Parameters
    ----------
    x : array-like of shape (n_rows,)
        Values of any type. Each is a branch, and so is missing.
    y : array-like of shape (n_rows,)
        Labels of any type.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    base : float, default=2
        The base of the logarithm.

    Returns
    -------
    float
    """
    return bits(_contingency(x, y, sample_weight).cells) / bits_per_unit(base)


def conditional_entropy(
    x: Any, y: Any, *, sample_weight: ArrayLike | None = None, base: float = 2
) -> float:
    """Compute H(D|A), the entropy of `y` that is left once `x` is known.

    Parameters
    ----------
    x : array-like of shape (n_rows,)
        Values of any type. Each is a branch, and so is missing.
    y : array-like of shape (n_rows,)
        Labels of any type.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    base : float, default=2
        The base of the logarithm.

    Returns
    -------
    float
    """
    return _contingency(x, y, sample_weight).conditional_entropy() / bits_per_unit(base)


def information_gain(
    x: Any, y: Any, *, sample_weight: ArrayLike | None = None, base: float = 2
) -> float:
    """Compute g(D, A) = H(D) − H(D|A), the mutual information of `x` and `y`.

    Parameters
    ----------
    x : array-like of shape (n_rows,)
        Values of any type. Each is a branch, and so is missing.
    y : array-like of shape (n_rows,)
        Labels of any type.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    base : float, default=2
        The base of the logarithm.

    Returns
    -------
    float
    """
    return _contingency(x, y, sample_weight).gain() / bits_per_unit(base)


def split_information(x: Any, *, sample_weight: ArrayLike | None = None, base: float = 2) -> float:
    """Compute H_A(D), the entropy of the branches that `x` makes.

    Parameters
    ----------
    x : array-like of shape (n_rows,)
        Values of any type. Each is a branch, and so is missing.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    base : float, default=2
        The base of the logarithm.

    Returns
    -------
    float
    """
    return bits(_distribution(x, None, sample_weight, "x")) / bits_per_unit(base)


def gain_ratio(x: Any, y: Any, *, sample_weight: ArrayLike | None = None, base: float = 2) -> float:
    """Compute the gain over the split information, or 0 where that is 0. The base cancels.

    Parameters
    ----------
    x : array-like of shape (n_rows,)
        Values of any type. Each is a branch, and so is missing.
    y : array-like of shape (n_rows,)
        Labels of any type.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    base : float, default=2
        The base of the logarithm.

    Returns
    -------
    float
    """
    bits_per_unit(base)
    table = _contingency(x, y, sample_weight)
    return ratio(table.gain(), bits(table.branches))


def gini_index(x: Any, y: Any, *, sample_weight: ArrayLike | None = None) -> float:
    """Compute the weighted mean of the Gini impurities of `y` in the branches of `x`.

    Parameters
    ----------
    x : array-like of shape (n_rows,)
        Values of any type. Each is a branch, and so is missing.
    y : array-like of shape (n_rows,)
        Labels of any type.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.

    Returns
    -------
    float
    """
    return _contingency(x, y, sample_weight).gini_index()
