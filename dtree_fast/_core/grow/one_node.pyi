from typing import Any

import numpy as np
from numpy.typing import NDArray

from .grower import Buffers, Grower

def midpoints(values: NDArray[np.float64]) -> NDArray[np.float64]: ...

class OneNode(Grower):
    def best_splits(
        self, params: Any, rows: Any, first_column: int = 0
    ) -> tuple[float, float, list[tuple[bytes, Any]]]: ...
    def choose(
        self, params: Any, rows: Any, weight: float, tolerance: float, candidates: list[bytes]
    ) -> int | None: ...
    def split(self, params: Any, rows: Any, split: Any) -> tuple[Buffers, NDArray[np.uint32]]: ...
