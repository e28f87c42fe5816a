from typing import Any

from .crew import Hand

class Grower(Hand):
    notes_tolerances: bool
    def grow(self) -> tuple[tuple[Any, ...], list[tuple[int, tuple[Any, ...]]]]: ...
