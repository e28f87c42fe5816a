"""What a probe measures."""

from typing import NamedTuple


class Figure(NamedTuple):
    title: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
