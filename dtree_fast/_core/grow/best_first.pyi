from typing import Any

import numpy as np
from numpy.typing import NDArray

from .grower import Buffers, Grower

class BestFirst(Grower):
    def grow(self, params: Any, rows: Any) -> tuple[Buffers, list[tuple[int, Buffers]]]: ...

def keep_best_first(tree: Any, max_leaves: int) -> NDArray[np.bool_]: ...
