"""Predict on Dask collections, lazily and partition by partition."""

from __future__ import annotations

from copy import copy
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from .._data.encoding import match_columns
from ..estimators._model import Model
from ._inputs import by_rows, columns_of


def predict(model: Any, X: Any, *, method: str = "predict") -> Any:
    """Predict lazily. Nothing is computed until the result is.

    Parameters
    ----------
    model : fitted dtree_fast estimator
        Any tree or forest, fitted on Dask or locally.
    X : Dask data frame or array of shape (n_rows, n_features)
        Named columns are matched by name.
    method : {"predict", "predict_proba"}, default="predict"
        Probabilities are for classifiers of one output.

    Returns
    -------
    Dask collection
        For an array, an array with the same chunks of rows. For a data frame, a series with the
        same index, or a data frame with a column for each output or class.
    """
    if not isinstance(model, Model):
        raise TypeError(f"model must be a dtree_fast estimator, but is a {type(model).__name__}.")
    check_is_fitted(model)
    X, schema = by_rows(X, "X"), model.schema_
    match_columns(*columns_of(X), schema, type(model).__name__)
    empty, labels = _empty_answer(model, method)
    # A copy, so that fitting the model again does not change what is yet to be computed.
    shared = dask.delayed(copy(model), traverse=False)
    if isinstance(X, da.Array):
        axes, new_axes = ("i", {}) if empty.ndim == 1 else ("ik", {"k": empty.shape[1]})
        arguments = X, "ij", shared, None, method, None
        return da.blockwise(
            _answer, axes, *arguments, new_axes=new_axes, concatenate=True, meta=empty
        )
    meta = _labelled(empty, make_meta(X).index, labels)
    return X.map_partitions(_answer_frame, shared, method, meta=meta, enforce_metadata=False)


def _empty_answer(model: Any, method: str) -> tuple[NDArray[Any], Any]:
    """The answer for no rows, and the labels of its columns."""
    schema = model.schema_
    n_outputs = len(schema.n_classes)
    if method == "predict_proba" and schema.classes is not None and n_outputs == 1:
        return np.empty((0, len(model.classes_))), model.classes_
    if method != "predict":
        raise ValueError(
            "method must be 'predict', or for a classifier of one output 'predict_proba'. "
            f"Got {method!r} instead."
        )
    dtypes = [np.dtype(float)] if schema.classes is None else [c.dtype for c in schema.classes]
    dtype = np.result_type(*dtypes) if len({d.kind for d in dtypes}) == 1 else np.dtype(object)
    return np.empty((0, n_outputs) if n_outputs > 1 else 0, dtype), schema.target_names


def _answer(partition: Any, model: Any, method: str) -> NDArray[Any]:
    return getattr(model, method)(partition) if len(partition) else _empty_answer(model, method)[0]


def _answer_frame(partition: pd.DataFrame, model: Any, method: str) -> Any:
    labels = _empty_answer(model, method)[1]
    return _labelled(_answer(partition, model, method), partition.index, labels)


def _labelled(answers: NDArray[Any], index: pd.Index, labels: Any) -> Any:
    # pandas would guess the type of objects afresh in each partition.
    dtype = object if answers.dtype.kind in "OSUT" else None
    if answers.ndim == 1:
        return pd.Series(answers, index, dtype, name=labels and labels[0])
    return pd.DataFrame(answers, index, None if labels is None else list(labels), dtype)
