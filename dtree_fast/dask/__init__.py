"""Fit and predict on Dask collections. The model is the one that a local fit gives."""

from importlib.util import find_spec

if find_spec("distributed") is None:
    raise ImportError('dtree_fast.dask needs Dask. Install it with: pip install ".[dask]"')

from ._fit import fit
from ._predict import predict

__all__ = ["fit", "predict"]
