"""A model as another library's model."""

from ._onnx import to_onnx
from ._sklearn import to_sklearn

__all__ = ["to_onnx", "to_sklearn"]
