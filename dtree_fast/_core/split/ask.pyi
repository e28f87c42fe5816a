from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.table import Table

def mark_outcomes(
    tree: Any,
    table: Table,
    nodes: NDArray[np.intp],
    outcomes: NDArray[np.intp],
    marks: NDArray[np.float32],
) -> None: ...
def impurities(
    name: str, weights: NDArray[np.float64], sizes: NDArray[np.intp]
) -> NDArray[np.float64]: ...
def least_side_rows(n_known: float, n_classes: int, min_branch_rows: float) -> float: ...
