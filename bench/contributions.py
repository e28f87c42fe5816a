"""SHAP values beside those of shap.TreeExplainer, on the same trees and rows."""

from __future__ import annotations

from collections.abc import Iterator
from timeit import repeat
from typing import Any, NamedTuple

import numpy as np

import dtree_fast

from . import cases
from .figures import Figure
from .tables import Data, Draw, load


class Workload(NamedTuple):
    title: str
    data: Data
    params: dict[str, Any]
    row_counts: tuple[int, ...]


_CLASSES, _NUMBERS = cases.SMALL, cases.FRIEDMAN.but(rows=10_000)
_FOREST = {"n_estimators": 50, "min_samples_leaf": 5}
WORKLOADS = [
    Workload("Depth 3, regression", _NUMBERS, {"max_depth": 3}, (10_000,)),
    Workload("Depth 6, two classes", _CLASSES, {"max_depth": 6}, (100, 10_000)),
    Workload("Full tree, two classes", _CLASSES, {}, (1, 1_000)),
    Workload("Full tree, regression", _NUMBERS, {}, (1, 300)),
    Workload("Full tree, 20 classes", _CLASSES.but(classes=20), {}, (100,)),
    Workload("Forest of 50, two classes", _CLASSES, _FOREST, (1, 100)),
]


def _shap_form(model: Any) -> dict[str, Any]:
    """The model's own trees, as the arrays that shap takes from libraries that it does not know."""
    trees = model._fitted_trees()
    return {
        "trees": [
            {
                "children_left": tree.children_left,
                "children_right": tree.children_right,
                "children_default": tree.children_right,
                "features": tree.feature,
                "thresholds": tree.threshold,
                "values": tree.answers(np.arange(tree.node_count)) / len(trees),
                "node_sample_weight": tree.weight,
            }
            for tree in trees
        ]
    }


def _speed_over_shap(model: Any, explainer: Any, rows: Any) -> float:
    def ours() -> Any:
        return dtree_fast.contributions(model, rows, verbose=False).values

    def theirs() -> Any:
        return explainer.shap_values(rows, check_additivity=False)

    np.testing.assert_allclose(ours(), theirs(), rtol=0, atol=1e-7)
    return min(repeat(theirs, number=1, repeat=3)) / min(repeat(ours, number=1, repeat=3))


def against_shap(draw: Draw) -> Iterator[Figure]:
    """One thread each. shap's explainer is built beforehand, and its time is not counted."""
    import shap

    for title, data, params, row_counts in WORKLOADS:
        X, y, _ = load(data, draw)
        kind = "RandomForest" if "n_estimators" in params else "DecisionTree"
        estimator = getattr(dtree_fast, kind + ("Classifier" if data.classes else "Regressor"))
        model = estimator(random_state=0, **params).fit(X, y)
        explainer = shap.TreeExplainer(_shap_form(model))
        for n_rows in row_counts:
            rows = X[:n_rows]
            work = f"{title}, {len(rows):,} row{'s' * (len(rows) > 1)}: speed over shap's"
            yield Figure(work, _speed_over_shap(model, explainer, rows), "×", at_least=3)
