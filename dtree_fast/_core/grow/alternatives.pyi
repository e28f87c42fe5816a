from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.table import Table
from .grower import Grower

N_BINS: int

class Survey(Grower):
    def column_scores(self, params: Any, rows: Any) -> NDArray[np.float64]: ...
    def bins(self, params: Any, rows: Any) -> tuple[NDArray[np.uint8], NDArray[np.float64]]: ...

def subtree_totals(
    tree: Any, classifies: bool, n_outputs: int
) -> tuple[list[float], list[int]]: ...
def goes_right(tree: Any, node: int, table: Table, rows: Any) -> NDArray[np.bool_]: ...
def left_penalties(
    tree: Any, node: int, table: Table, rows: Any, criterion: Any
) -> NDArray[np.float64]: ...
def cheapest_left(
    bins: NDArray[np.uint8],
    rows: Any,
    penalties: NDArray[np.float64],
    n_levels: NDArray[np.int32],
    is_skipped: NDArray[np.uint8],
    min_rows: float,
    may_mirror: bool,
) -> tuple[float, int, NDArray[np.bool_]] | None: ...
