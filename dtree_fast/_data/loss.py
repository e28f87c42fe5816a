"""Read the `loss` parameter as a matrix, with a row for each true class."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils import parameters as allow
from .._utils.values import plain
from .schema import Schema

MAX_CLASSES = 1000  # The matrix is dense, and each node's label takes a pass over it.
_LEAST, _MOST = 1e-50, 1e50  # Sums of squared losses must stay within float64.
_CLASSES_LISTED = 20


def loss_matrix(loss: Any, schema: Schema) -> NDArray[np.float64] | None:
    """The cost of each (true, predicted) pair of classes, or None if `loss` is."""
    if loss is None:
        return None
    assert schema.classes is not None
    if len(schema.classes) > 1:
        raise ValueError(f"loss needs one target, but y has {len(schema.classes)} columns.")
    labels = list(map(plain, schema.classes[0]))
    if len(labels) > MAX_CLASSES:
        raise ValueError(f"loss takes up to {MAX_CLASSES:,} classes, but y has {len(labels):,}.")
    loss = without_frames(loss)
    costs = _listed_costs(loss, labels) if isinstance(loss, dict) else _table_costs(loss, labels)
    matrix = 1 - np.eye(len(labels))
    for (true, predicted), cost in costs.items():
        _check_cost(cost, labels[true], labels[predicted])
        matrix[true, predicted] = cost
    if len(labels) > 1 and not matrix.any():
        raise ValueError("loss is all zero, so no tree is better than another. Give errors a cost.")
    if len(labels) > 1 and len(free := np.flatnonzero(~matrix.any(axis=1))):
        raise ValueError(
            f"loss is zero for every error on the class {labels[free[0]]!r}, so its rows would "
            "count for nothing. Give one of those errors a cost, or drop the rows."
        )
    return matrix


def without_frames(loss: Any) -> Any:
    """A series or a labelled frame as a dict by (true, predicted). Other forms stay as they are."""
    if hasattr(loss, "items") and not hasattr(loss, "columns"):
        return dict(loss.items())
    if not hasattr(loss, "columns"):
        return loss
    columns, cells = list(getattr(loss, "column_names", loss.columns)), np.asarray(loss, object)
    positions = list(range(len(cells)))
    index = list(getattr(loss, "index", positions))
    if index == positions and set(columns) != set(positions):
        index = columns  # Rows without labels are in the order of the columns.
    elif index == positions == columns:
        return cells.tolist()
    if len(cells) != len(columns) or not len(set(index)) == len(set(columns)) == len(columns):
        raise ValueError(
            "As a data frame, loss needs one row and one column for each class. Got the rows "
            f"{index} and the columns {columns}."
        )
    return {
        (true, predicted): cost
        for true, row in zip(index, cells.tolist(), strict=True)
        for predicted, cost in zip(columns, row, strict=True)
    }


def _listed_costs(loss: dict[Any, Any], labels: list[Any]) -> dict[tuple[int, int], Any]:
    places, costs = {label: place for place, label in enumerate(labels)}, {}
    for pair, cost in loss.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise ValueError(
                f"The keys of loss must be (true, predicted) pairs of classes. Got {pair!r}."
            )
        costs[_place(pair[0], places), _place(pair[1], places)] = cost
    return costs


def _place(label: Any, places: dict[Any, int]) -> int:
    try:
        return places[plain(label)]
    except (KeyError, TypeError):  # The second is for a type that no class can have.
        message = (
            f"loss names {label!r}, which is not a class of y. Its classes are "
            f"{list(places)[:_CLASSES_LISTED]}{' and more' * (len(places) > _CLASSES_LISTED)}."
        )
        if list(places) == list(range(len(places))):
            message += (
                " An ensemble such as BaggingClassifier numbers the classes before the tree sees "
                "them. In one, give loss as an array, in the order of the sorted labels."
            )
        raise ValueError(message) from None


def _table_costs(loss: Any, labels: list[Any]) -> dict[Any, Any]:
    cells = np.asarray(loss, object)
    if cells.shape != (len(labels), len(labels)):
        raise ValueError(
            f"As a table, loss needs a row and a column for each of the {len(labels)} classes of "
            f"y, in sorted order, but it has shape {cells.shape}."
        )
    return dict(np.ndenumerate(cells))


def _check_cost(cost: Any, true: Any, predicted: Any) -> None:
    if not allow.number().accepts(cost):
        cause = "A cost must be a finite number, and not negative"
    elif cost and true == predicted:
        cause = "A right answer must cost 0, so subtract that from each cost of this true class"
    elif cost and not _LEAST <= float(cost) <= _MOST:
        cause = f"A cost must be 0, or from {_LEAST:g} to {_MOST:g}"
    else:
        return
    raise ValueError(f"loss gives {(true, predicted)!r} the cost {cost!r}. {cause}.")
