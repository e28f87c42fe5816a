from typing import Any

import numpy as np
from numpy.typing import NDArray

class PackedTree:
    counts: tuple[int, int, int, int]
    extras: Any
    def __init__(self, tree: Any) -> None: ...
    @property
    def nbytes(self) -> int: ...
    def parts(self) -> tuple[bytes, bytes, bytes]: ...

def unpack_records(
    tree: Any, steps: NDArray[Any], answers: NDArray[np.float64], remainder: NDArray[np.uint8]
) -> bool: ...
