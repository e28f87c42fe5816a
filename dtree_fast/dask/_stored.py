"""What stays on the workers for a whole fit.

An array that Dask has sent or spilled comes back as a view of a message, at any alignment. These
copy themselves once as they arrive, so that each task need not hold a second copy for the kernels.
"""

from __future__ import annotations

from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from scipy import sparse

from .._fit.rows import TrainingRows


def _copied(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_copied, value))
    if sparse.issparse(value):
        return value.copy()
    return value.copy("K") if isinstance(value, np.ndarray) else value


def _arrive(kind: type, values: list[Any]) -> Any:
    return kind(*_copied(values))


class BlockValues(NamedTuple):
    """A block's values, as a `Table` takes them."""

    data: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (BlockValues, list(self))


class WholeTable(NamedTuple):
    """All that a forest's trees are grown from, as a `Sample` takes it."""

    data: Any
    targets: Any
    weights: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (WholeTable, list(self))


class Rows(TrainingRows):
    """The targets and weights of all rows."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (Rows, [getattr(self, field.name) for field in fields(self)])


@sizeof.register(Rows)
def _size_of_rows(rows: Rows) -> int:
    return sizeof([rows.targets, rows.origins, rows.weights, rows.counts])
