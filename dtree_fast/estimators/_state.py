"""An estimator's attributes as pickles and saved files hold them, and their check on return."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.schema import Schema
from .._tree.validation import check_columns
from .._utils.format import FORMAT_VERSION, check_version
from ..tree import Tree

if TYPE_CHECKING:
    from ._base import TreeEstimator


def stored_state(estimator: TreeEstimator) -> dict[str, Any]:
    """Every attribute, with the schema in plain types, and the format version."""
    state: dict[str, Any] = estimator.__dict__ | {"_format_version": FORMAT_VERSION}
    if "schema_" in state:
        state["schema_"] = state["schema_"].to_json()
    return state


def restore_state(estimator: TreeEstimator, state: dict[str, Any]) -> None:
    """Give a bare estimator the attributes of `stored_state`, if they agree with each other."""
    state = dict(state)
    check_version(state.pop("_format_version", None), f"This pickled {type(estimator).__name__}")
    if "schema_" in state:
        state["schema_"] = Schema.from_json(state["schema_"])
    estimator.__dict__.update(state)
    if "schema_" in state or "tree_" in state:
        check_fitted_attributes(estimator)


def check_fitted_attributes(estimator: TreeEstimator) -> None:
    """Raise ValueError unless the tree, the schema and the class labels describe one model."""
    tree, schema = vars(estimator).get("tree_"), vars(estimator).get("schema_")
    if not isinstance(tree, Tree) or not isinstance(schema, Schema):
        raise ValueError("The model lacks its tree or the description of its columns.")
    if not (
        tree.n_features == len(schema.n_levels)
        and np.array_equal(tree.n_classes, schema.n_classes)
        and tree.is_classifier == estimator._is_classifier == (schema.classes is not None)
    ):
        raise ValueError("The model's tree does not fit its columns and targets.")
    check_columns(tree.records, schema.n_levels)
    if tree.is_classifier:
        classes: Any = vars(estimator).get("classes_")
        by_output = classes if tree.n_outputs > 1 and isinstance(classes, list) else [classes]
        shapes = [getattr(labels, "shape", None) for labels in by_output]
        if shapes != [(count,) for count in tree.n_classes]:
            raise ValueError("The model's classes_ do not fit its tree.")
