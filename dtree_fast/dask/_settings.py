"""What a fit on Dask cannot do, refused before any work."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._data.schema import Schema
from .._fit.params import GrowParams
from .._utils import parameters as allow
from .._utils.progress import Progress
from ..estimators import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from ..estimators._base import Totals
from ..estimators._prunable import as_pruner
from ..pruning import CostComplexity, ErrorBased, Pruner


def _unsupported(setting: str, reason: str, way_out: str) -> ValueError:
    return ValueError(f"dtree_fast.dask.fit does not support {setting}: {reason}. {way_out}.")


def checked_params(estimator: Any, n_columns: int) -> GrowParams:
    """The estimator's rules, as far as they do not depend on the data."""
    name = type(estimator).__name__
    if not isinstance(estimator, (DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier)):
        raise allow.ParameterError(
            f"dtree_fast.dask.fit does not support {name}. Pass dtree_fast's "
            "DecisionTreeClassifier, DecisionTreeRegressor or ID3Classifier."
        )
    allow.check_parameters(estimator, estimator._constraints)
    settings = estimator.get_params(deep=False)
    if settings.get("monotonic_cst") is not None:
        raise _unsupported("monotonic_cst", "subtrees are grown without bounds", "Leave it None")
    if settings.get("splitter") == "random":
        raise _unsupported(
            "splitter='random'", "subtrees are grown without their seeds", "Use 'best'"
        )
    if settings.get("splitter") == "lookahead":
        reason = "its trial trees need the rows in one place"
        raise _unsupported("splitter='lookahead'", reason, "Use 'best', or fit on a sample")
    if settings.get("forced_splits") is not None:
        reason = "workers only choose among the best splits"
        raise _unsupported("forced_splits", reason, "Leave it None, or fit without Dask")
    if settings.get("missing") == "surrogate":
        reason = "a split and its surrogates would be on different workers"
        raise _unsupported("missing='surrogate'", reason, "Use 'learn'")
    if settings.get("missing") == "blend":
        raise _unsupported("missing='blend'", "each row must be in one node", "Use 'branch'")
    if settings.get("max_features") and estimator._count_features(n_columns) < n_columns:
        setting = f"max_features={estimator.max_features!r}"
        raise _unsupported(setting, "every worker searches all its columns", "Leave it None")
    schema = Schema(n_columns, {}, classes=(np.arange(2),) if estimator._is_classifier else None)
    if estimator.pruning is not None:
        pruner = as_pruner(estimator.pruning)
        pruner.check(estimator._job(schema, Progress(), None, None))
        _refuse_need_of_rows(pruner, estimator.pruning)
    return estimator._grow_params(schema, Totals(1, 1.0))


def _refuse_need_of_rows(pruner: Pruner, given: Any) -> None:
    way_out = "Fit without it, and call model.prune on rows that fit in memory"
    if isinstance(pruner, CostComplexity):
        needs_rows, way_out = pruner.alpha is None, f"{way_out}, or use CostComplexity(alpha=...)"
    elif isinstance(pruner, ErrorBased):
        needs_rows, way_out = pruner.raising, "Use ErrorBased(raising=False)"
    else:
        needs_rows = type(pruner).grow_and_prune is not Pruner.grow_and_prune
    if needs_rows:
        raise _unsupported(f"pruning={given!r}", "it needs the rows in one place", way_out)
