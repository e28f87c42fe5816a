"""Judge each tree by the training rows that its bag lacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._data.sample import Sample
from ..._data.schema import Schema
from ..._utils.progress import Progress
from ..._utils.threads import ThreadPool, count_threads
from ...tree import Tree
from ._members import Members


class OutOfBag(NamedTuple):
    answers: NDArray[np.float64]  # Of shape (n_rows, slots). NaN for a row that is in every bag.
    importances: NDArray[np.float64]


def out_of_bag(
    members: Members, sample: Sample, n_jobs: int | None, progress: Progress
) -> OutOfBag:
    """The mean answers and importances. `sample` has the user's own weights, if any."""
    schema, table, targets = members.schema, sample.table.by_rows(), sample.masked_targets()
    weights = np.ones(table.n_rows) if sample.weights is None else sample.weights
    weights = weights / weights.max()
    unit = 1.0
    if schema.classes is None:  # Scaled exactly, so that squares neither overflow nor vanish.
        unit = float(np.ldexp(0.5, np.frexp(np.abs(targets).max())[1]))
        targets = targets / unit

    def judge(index: int) -> tuple[Any, ...]:
        member = members.members[index]
        rows = np.flatnonzero(member.batch.drawn().counts(member.seed, progress) == 0)
        progress.advance(0.0)
        if not len(rows):
            return rows, 0.0, None
        tree = members.trees[index]
        stops = tree.router.stops(table.take(rows))
        explained = _explained(tree, stops, _slots(targets[rows], schema), weights[rows], unit)
        return rows, tree.answers(stops) / unit, explained

    sums, n_votes = np.zeros((table.n_rows, schema.n_classes.sum())), np.zeros((table.n_rows, 1))
    explained, weight = np.zeros(schema.n_features), 0.0
    indices = range(len(members.members))
    with ThreadPool(count_threads(n_jobs), progress) as pool:
        for first in indices[:: pool.size]:  # Summed in the trees' order, whatever the threads.
            for rows, answers, by_column in pool.map(judge, indices[first : first + pool.size]):
                sums[rows] += answers
                n_votes[rows] += 1
                explained += 0.0 if by_column is None else by_column
                weight += weights[rows].sum()
    variance = sum(
        np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        for y in _slots(targets, schema)
    )
    means = sums / np.where(n_votes > 0, n_votes, np.nan) * unit
    return OutOfBag(means, explained / (weight * variance or np.inf))


def _slots(targets: NDArray[Any], schema: Schema) -> Iterator[NDArray[Any]]:
    """Each slot's true values: an output in regression, or else whether rows are of one class."""
    for y, n_classes in zip(targets.T, schema.n_classes, strict=True):
        yield from [y] if schema.classes is None else (y == k for k in range(n_classes))


def _explained(
    tree: Tree,
    stops: NDArray[np.intp],
    slots: Iterator[NDArray[Any]],
    weights: NDArray[np.float64],
    unit: float,
) -> NDArray[Any]:
    """By column, the fall in squared error that its splits bring to rows which end at `stops`.

    On the rows that chose it, a split gains w_left × w_right / w × (the gap between its children's
    means)². Here one of those two gaps is the tree's and the other is these rows', so a split that
    only fitted noise gains nothing on average.
    """

    def by_node(amounts: NDArray[Any]) -> NDArray[np.float64]:
        return tree.sum_over_leaves(np.bincount(stops, amounts, tree.node_count))

    weight = by_node(weights)
    inner = np.flatnonzero(~tree.is_leaf & (weight > 0))
    left = tree.first_child[inner]
    right, gains, amounts = left + 1, np.zeros(len(inner)), tree.amounts.tocsc()
    for slot, y in enumerate(slots):
        entries = slice(*amounts.indptr[slot : slot + 2])
        fitted, sums = np.zeros(tree.node_count), by_node(weights * y)
        fitted[amounts.indices[entries]] = amounts.data[entries]
        fitted /= tree.weight if tree.is_classifier else unit
        weighted_gap = (sums[left] * weight[right] - sums[right] * weight[left]) / weight[inner]
        gains += (fitted[left] - fitted[right]) * weighted_gap
    return np.bincount(tree.feature[inner], gains, tree.n_features)
