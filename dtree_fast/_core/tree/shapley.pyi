from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.table import Table

class TreeShap:
    most_columns: int
    base_values: NDArray[np.float64]
    def __init__(
        self, tree: Any, places: NDArray[np.int32], n_places: int, n_slots: int
    ) -> None: ...
    def add(
        self,
        table: Table,
        start: int,
        stop: int,
        rule: NDArray[np.float64],
        scale: float,
        skips_first_slot: bool,
        out: NDArray[np.float64],
    ) -> None: ...
