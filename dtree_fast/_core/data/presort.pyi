from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .table import Table

def write_words(
    table: Table,
    origins: NDArray[np.uint32] | None,
    labels: NDArray[np.int32] | None,
    words: NDArray[np.uint64],
    is_truncated: NDArray[np.uint8],
    first_row: int,
    end_row: int,
) -> None: ...
def sort_columns(
    table: Table,
    origins: NDArray[np.uint32] | None,
    words: NDArray[np.uint64],
    is_truncated: NDArray[np.uint8],
    n_distinct: NDArray[np.uint32],
    first_column: int,
    end_column: int,
) -> None: ...
def argsort(values: NDArray[np.number]) -> NDArray[np.intp]: ...
def keep_rows(
    everything: NDArray[np.uint64],
    wanted: NDArray[np.intp],
    tails: NDArray[np.int32],
    kept: NDArray[np.uint64],
    n_distinct: NDArray[np.uint32],
    first_column: int,
    end_column: int,
) -> None: ...
def sort_sparse(
    table: Table, tails: NDArray[np.int32], n_rows: int, report: Callable[[float], None]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]: ...
