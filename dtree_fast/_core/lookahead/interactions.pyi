import numpy as np
from numpy.typing import NDArray

from .nodes import Node, Nodes

def most_interacting(
    nodes: Nodes, node: Node, targets: NDArray[np.float64], most_work: float
) -> tuple[int, ...]: ...
