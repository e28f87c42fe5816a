from typing import Any

from ..split.parallel import Hand

class Grower(Hand):
    notes_tolerances: bool
    def grow(self) -> tuple[tuple[Any, ...], list[tuple[int, tuple[Any, ...]]]]: ...
