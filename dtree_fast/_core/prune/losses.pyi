from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..criteria.criterion import Criterion

class Probes:
    def __init__(self, alphas: NDArray[np.float64]) -> None: ...
    def __len__(self) -> int: ...
    def steps(self, least: NDArray[np.float64]) -> NDArray[np.intp]: ...

class HeldOutLoss:
    def __init__(
        self,
        criterion: Criterion,
        parent: NDArray[np.int32],
        predictions: NDArray[np.float64],
        stops: NDArray[np.intp],
        targets: NDArray[np.float64],
        weights: NDArray[Any],
        loss_matrix: NDArray[np.float64] | None = None,
    ) -> None: ...
    def by_node(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
    def by_step(
        self, least: NDArray[np.float64], probes: Probes, unit: float, changes: NDArray[np.float64]
    ) -> None: ...
