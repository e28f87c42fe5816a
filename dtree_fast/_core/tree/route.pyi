from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.table import Table

class Router:
    def __init__(self, tree: Any) -> None: ...
    def stops(self, table: Table) -> NDArray[np.intp]: ...
    def visits(self, table: Table, ends_only: bool) -> tuple[NDArray[np.int64], NDArray[Any]]: ...
