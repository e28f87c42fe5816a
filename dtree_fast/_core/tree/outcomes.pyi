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
