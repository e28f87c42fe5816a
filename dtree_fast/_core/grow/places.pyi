from typing import Any

import numpy as np
from numpy.typing import NDArray

def group_rows(
    places: NDArray[Any], groups: NDArray[np.int32], n_groups: int
) -> list[NDArray[np.uint32]]: ...
