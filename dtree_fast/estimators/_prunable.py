"""How an estimator applies a pruner, during the fit or afterwards."""

from ._base import TreeEstimator


class PrunableEstimator(TreeEstimator):
    """An estimator that takes `pruning=`."""
