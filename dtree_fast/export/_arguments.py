"""Checks of the arguments that the exports share."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from types import SimpleNamespace
from typing import Any

from .._data.schema import Schema
from .._utils import parameters as allow
from .._utils.plurals import counted
from ..tree import Tree

OPTIONAL_COUNT = [allow.NONE, allow.whole_number(0)]
OPTIONAL_POSITIVE = [allow.NONE, allow.whole_number(1)]


def check_arguments(function: str, arguments: dict[str, Any], allowed: allow.Constraints) -> None:
    allow.check_parameters(_namespace_called(function)(**arguments), allowed)


@cache
def _namespace_called(name: str) -> type:
    """A class with the function's name, which error messages give as the parameter's owner."""
    return type(name, (SimpleNamespace,), {})


def fitted_parts(model: Any) -> tuple[Tree, Schema]:
    if not hasattr(model, "_fitted_tree"):
        raise TypeError(
            f"Expected a dtree_fast estimator, not {type(model).__module__}."
            f"{type(model).__name__}. From a Pipeline or a search, pass the tree itself: "
            "pipeline[-1] or search.best_estimator_."
        )
    return model._fitted_tree(), model.schema_


def listed_names(names: Iterable[Any], count: int, parameter: str, things: str) -> list[str]:
    listed = [names] if isinstance(names, str) else list(map(str, names))
    if len(listed) != count:
        raise ValueError(
            f"{parameter} must contain {counted(count, 'element')}, one for each of the model's "
            f"{things}. Got {len(listed)}."
        )
    return listed
