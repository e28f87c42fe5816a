from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cuts import Cut

class Node:
    depth_left: int
    cost: float
    n_rows: int

class Nodes:
    work: float
    def __init__(self, features: Any, terms: Any, criterion: Any, params: Any) -> None: ...
    def root(
        self, rows: NDArray[np.uint32], depth_left: int, lower: float, upper: float
    ) -> Node: ...
    def open(self, parent: Node, cut: Cut, left: Node, right: Node, keeps_parent: bool) -> int: ...
    def close(self, node: Node) -> int: ...
