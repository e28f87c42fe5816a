import numpy as np
from numpy.typing import NDArray

def draw_evenly(seed: int, first: int, count: int, n_rows: int) -> NDArray[np.int32]: ...
def draw_by_weight(
    seed: int, first: int, count: int, ends: NDArray[np.float64], guide: NDArray[np.intp]
) -> NDArray[np.int32]: ...
