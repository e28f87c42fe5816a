from typing import Any

from .grower import Buffers, Grower

class DepthFirst(Grower):
    def grow(self, params: Any, rows: Any) -> tuple[Buffers, list[tuple[int, Buffers]]]: ...
