import numpy as np
from numpy.typing import NDArray

from .table import Table

PADDING: int

class Coder:
    def __init__(
        self,
        table: Table,
        origins: NDArray[np.uint32] | None,
        columns: NDArray[np.intp],
        limit: int,
    ) -> None: ...
    def read(self, codes: NDArray[np.uint8] | None, first_row: int, end_row: int) -> int: ...
    def narrow(self) -> None: ...
    def rank(
        self, codes: NDArray[np.uint8], n_rows: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
