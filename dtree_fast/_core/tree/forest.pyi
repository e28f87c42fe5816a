from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..data.table import Table
from .packed import PackedTree

class ForestRouter:
    def __init__(self, trees: Sequence[PackedTree]) -> None: ...
    def write_means(self, table: Table, first: int, means: NDArray[np.float64]) -> None: ...
    def write_leaves(self, table: Table, first: int, leaves: NDArray[np.intp]) -> None: ...
