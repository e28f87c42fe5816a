from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cuts import BinSplit

class TrialNode:
    depth_left: int
    cost: float
    n_rows: int

class TrialNodes:
    n_features: int
    work: float
    def __init__(self, features: Any, terms: Any, criterion: Any, params: Any) -> None: ...
    def root(
        self, rows: NDArray[np.uint32], depth_left: int, lower: float, upper: float
    ) -> TrialNode: ...
    def open(
        self,
        parent: TrialNode,
        split: BinSplit,
        left: TrialNode,
        right: TrialNode,
        keeps_parent: bool,
    ) -> int: ...
    def close(self, node: TrialNode) -> int: ...
