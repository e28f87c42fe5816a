from typing import Any

import numpy as np
from numpy.typing import NDArray

def argsort(values: NDArray[Any]) -> NDArray[np.intp]: ...
def sort(values: NDArray[Any]) -> NDArray[np.float64]: ...
