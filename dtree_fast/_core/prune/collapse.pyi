from typing import Any

import numpy as np
from numpy.typing import NDArray

ROUNDING: float

def cheapest(
    tree: Any, as_leaf: NDArray[np.float64], at_node: NDArray[np.float64], margin: float
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]: ...
def weakest_links(tree: Any, cost: NDArray[np.float64]) -> list[NDArray[Any]]: ...
