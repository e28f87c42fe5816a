"""Pruning methods. Give one to an estimator as `pruning=`, or to a fitted model's `prune`."""

from .base import Job, Pruned, Pruner
from .cost_complexity import CostComplexity
from .decisions import Decisions
from .entropy_loss import EntropyLoss
from .error_based import ErrorBased
from .minimum_error import MinimumError
from .path import PruningPath
from .pessimistic import Pessimistic
from .reduced_error import ReducedError

METHODS: dict[str, type[Pruner]] = {
    "cost_complexity": CostComplexity,
    "entropy_loss": EntropyLoss,
    "reduced_error": ReducedError,
    "pessimistic": Pessimistic,
    "minimum_error": MinimumError,
    "error_based": ErrorBased,
}

__all__ = [
    "METHODS",
    "CostComplexity",
    "Decisions",
    "EntropyLoss",
    "ErrorBased",
    "Job",
    "MinimumError",
    "Pessimistic",
    "Pruned",
    "Pruner",
    "PruningPath",
    "ReducedError",
]
