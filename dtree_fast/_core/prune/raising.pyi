from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

MARGIN: float

def estimates(
    n: NDArray[np.float64], errors: NDArray[np.float64], confidence: float, deviations: float
) -> NDArray[np.float64]: ...

class Raiser:
    def __init__(
        self,
        tree: Any,
        sample: Any,
        rows_per_weight: float,
        confidence: float,
        deviations: float,
        tick: Callable[[], None],
    ) -> None: ...
    def prune(
        self,
    ) -> tuple[
        tuple[NDArray[Any], ...],
        NDArray[np.int32],
        NDArray[np.bool_],
        NDArray[np.float64],
        NDArray[np.int8],
    ]: ...
