"""What a fit on Dask cannot do, refused before any work."""

from __future__ import annotations

from typing import Any

from .._fit.params import GrowParams
from .._utils import parameters as allow
from ..estimators import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from ..estimators._staged import StagedTreeFit
from ..pruning import CostComplexity, ErrorBased, Pruner


def _unsupported(setting: str, reason: str, way_out: str) -> ValueError:
    return ValueError(f"dtree_fast.dask.fit does not support {setting}: {reason}. {way_out}.")


def staged(estimator: Any) -> StagedTreeFit:
    if not isinstance(estimator, (DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier)):
        raise allow.ParameterError(
            f"dtree_fast.dask.fit does not support {type(estimator).__name__}. Pass dtree_fast's "
            "DecisionTreeClassifier, DecisionTreeRegressor or ID3Classifier, or one of its forests."
        )
    return StagedTreeFit(estimator)


def checked_params(stages: StagedTreeFit, n_columns: int) -> GrowParams:
    """The tree's settings, as far as they do not depend on the data."""
    settings = stages.estimator.get_params(deep=False)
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
    params = stages.early_params(n_columns)
    if 0 < params.max_features < n_columns:
        setting = f"max_features={settings['max_features']!r}"
        raise _unsupported(setting, "every worker searches all its columns", "Leave it None")
    if stages.pruner is not None:
        _refuse_need_of_rows(stages.pruner, settings["pruning"])
    return params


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
