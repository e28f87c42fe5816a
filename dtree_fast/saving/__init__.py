"""Save a fitted model to a file that holds data and no code, and load it again."""

from ._file import load, save

__all__ = ["load", "save"]
