"""A model as another library's model."""

from ._sklearn import to_sklearn

__all__ = ["to_sklearn"]
