"""What the regressors share, whether trees or forests."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .._data.reading.pairing import check_row_order


class Regressor(RegressorMixin):
    """scikit-learn's score, with the check of the rows' order that `fit` makes."""

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return R². With several outputs, it is the mean of theirs.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows in any form that `fit` takes.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            True values.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        float
        """
        check_row_order(X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)
