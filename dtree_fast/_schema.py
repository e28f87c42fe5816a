"""Pickled pipelines of format version 1 look for these classes here."""

from ._data.schema import Column, Schema

__all__ = ["Column", "Schema"]
