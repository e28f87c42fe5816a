from typing import Any

from .crew import Hand

class Grower(Hand):
    def grow(self) -> tuple[tuple[Any, ...], list[tuple[int, tuple[Any, ...]]]]: ...
