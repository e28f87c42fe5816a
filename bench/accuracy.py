"""Held-out scores of our defaults on real tables, beside the other choices that a user has."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean
from typing import Any

import sklearn.tree
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import dtree_fast

from . import panels
from .figures import Figure
from .tables import Draw, ordinal_encoder, text_columns

_UNITS = {"r2": "R²", "accuracy": "accuracy", "roc_auc": "AUC"}


def _tree(table: panels.RealTable, module: Any = dtree_fast, **params: Any) -> Any:
    is_regression = table.scoring == "r2"
    kind = module.DecisionTreeRegressor if is_regression else module.DecisionTreeClassifier
    return kind(random_state=0, **params)


def _rivals(table: panels.RealTable, X: Any, params: dict[str, Any]) -> dict[str, Any]:
    rivals = {
        "exact subsets": _tree(table, categorical_split="subset", **params),
        "ordinal codes": make_pipeline(ordinal_encoder(X), _tree(table, **params)),
        "one against the rest": _tree(table, categorical_split="one_vs_rest", **params),
    }
    # scikit-learn has no pruning by cross-validation. Its splits are one against the rest.
    if "pruning" not in params:
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype="f4")
        encoder = make_column_transformer((one_hot, text_columns(X)), remainder="passthrough")
        rivals["scikit-learn, one-hot"] = make_pipeline(
            encoder, _tree(table, sklearn.tree, **params)
        )
    return rivals


def many_levels(title: str, params: dict[str, Any], draw: Draw) -> Iterator[Figure]:
    leads = []
    for name, table in panels.MANY_LEVELS.items():
        X, y = table.load()
        ours = table.held_out_score(_tree(table, **params), X, y, draw.seed)
        best, rival = max(
            (table.held_out_score(model, X, y, draw.seed), rival)
            for rival, model in _rivals(table, X, params).items()
        )
        leads.append(ours - best)
        work = f"{name}, {title} (best other: {rival}, {best:.3f})"
        yield Figure(work, ours, _UNITS[table.scoring], at_least=best - 0.01)
    yield Figure(f"Mean lead over the best other, {title}", 100 * fmean(leads), "points", 0)
