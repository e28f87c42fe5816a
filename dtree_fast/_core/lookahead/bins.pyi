from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..data.table import Table

def bin_columns(
    table: Table,
    rows: NDArray[np.uint32],
    columns: NDArray[np.intp],
    n_levels: NDArray[np.int32],
    kept_edges: Sequence[Sequence[float]],
    most_bins: int,
) -> tuple[NDArray[np.uint8], NDArray[np.float64], NDArray[np.uint8], NDArray[np.bool_], int]: ...
