"""A scikit-learn score for every tree in a cost-complexity sequence."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils import Tags

from .._data.reading.targets import read_weights
from .._tree.least_loss import least_loss
from ..tree import Tree
from ._validation import FoldTree, Validated, ValidationRun, mean_of_folds

# These scores follow from a sum over rows, so one pass gives them for every tree. Each is
# the held-out loss of a criterion, which for classes is misclassification.
_SUMMED_LOSSES = {
    "accuracy": "gini",
    "balanced_accuracy": "gini",
    "neg_mean_absolute_error": "absolute_error",
    "neg_mean_squared_error": "squared_error",
    "neg_root_mean_squared_error": "squared_error",
    "r2": "squared_error",
}


def minus_score(run: ValidationRun, scoring: Any) -> Validated:
    """Minus the mean score over the folds."""
    scorer = _Scorer(run, scoring)
    if all(len(fold.test) == 1 for fold in run.folds):
        return mean_of_folds(run, iter([-scorer.score_together()]))
    loss = _SUMMED_LOSSES.get(scoring) if isinstance(scoring, str) else None
    targets, classes = run.sample.targets, run.job.schema.classes
    is_fitting = loss is not None and (loss == "gini") == (classes is not None)
    is_summed = is_fitting and targets.shape[1] == 1 and (classes is None or targets.min() >= 0)
    score = scorer.score_by_sums if is_summed else scorer.score_each_tree
    return mean_of_folds(run, (-scores for scores in run.map(score)))


def _as_predicted(targets: NDArray[Any], classes: Any, y: Any) -> NDArray[Any]:
    """The targets in the type and the column order of the model's predictions."""
    if classes is None:
        return targets
    if targets.min() < 0:  # Only y still has the labels that the model never saw.
        return np.asarray(y)
    return np.column_stack([labels[i] for labels, i in zip(classes, targets.T, strict=True)])


def _rows_of(X: Any, rows: NDArray[np.intp]) -> Any:
    if isinstance(X, dict):
        return {key: _rows_of(column, rows) for key, column in X.items()}
    if hasattr(X, "iloc") or hasattr(X, "column_names"):  # pandas and Arrow
        return X.take(rows)
    return X[rows] if hasattr(X, "shape") else list(map(X.__getitem__, rows.tolist()))


class _Scorer:
    def __init__(self, run: ValidationRun, scoring: Any) -> None:
        given = run.job.given
        assert given is not None
        self.run, self.scoring, self.scorer = run, scoring, get_scorer(scoring)
        self.X = given.X.tocsr() if sparse.issparse(given.X) else given.X
        self.y = _as_predicted(run.sample.targets, run.job.schema.classes, given.y)
        if run.sample.targets.shape[1] == 1:
            self.y = self.y.reshape(-1)
        # Class weights shape the tree, but as in a grid search they are no part of the score.
        self.weights = read_weights(given.sample_weight, len(self.y))

    def _bound_to(self, rows: NDArray[np.intp]) -> Any:
        """The scorer as a function of a model. Only a user's own scorer needs X as it was given."""
        is_named = isinstance(self.scoring, str)
        X = self.run.sample.table.take(rows) if is_named else _rows_of(self.X, rows)
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        return lambda model: self.scorer(model, X, self.y[rows], **weights)

    def _prunings(self, fold_tree: FoldTree) -> Iterator[tuple[int, Tree]]:
        """Each step at which pruning can change the fold's score, and the tree at that step."""
        tree, steps = fold_tree.tree, self.run.probes.steps(fold_tree.least)
        seen = steps
        if isinstance(self.scoring, str):
            seen = steps[tree.decision_path(self.run.sample.table.take(fold_tree.rows)).indices]
        for step in np.union1d(0, seen[seen < len(self.run.probes)]):
            self.run.job.tick()
            tree, origins = tree.cut(steps <= step)
            steps = steps[origins]
            yield step, tree

    def score_by_sums(self, fold_tree: FoldTree) -> NDArray[np.float64]:
        targets = self.run.sample.targets[fold_tree.rows, 0]
        weights = np.ones(len(targets)) if self.weights is None else self.weights[fold_tree.rows]
        if self.scoring == "balanced_accuracy":
            weights = weights / np.bincount(targets, weights)[targets]
        weights = weights / weights.sum()
        changes = self.run.changes(fold_tree, weights, _SUMMED_LOSSES[self.scoring])
        loss = np.maximum(np.cumsum(changes[:, 0]), 0)
        if self.scoring == "r2":
            variance = weights @ np.square(targets - weights @ targets)
            return 1 - loss / (variance if np.ptp(targets) else np.nan)
        if self.scoring == "neg_root_mean_squared_error":
            return -np.sqrt(loss)
        return -loss if self.scoring.startswith("neg_") else 1 - loss

    def score_each_tree(self, fold_tree: FoldTree) -> NDArray[np.float64]:
        score, model_of = self._bound_to(fold_tree.rows), self.run.job.model_of
        scored = [(step, score(model_of(tree))) for step, tree in self._prunings(fold_tree)]
        steps, scores = zip(*scored, strict=True)
        return np.repeat(scores, np.diff([*steps, len(self.run.probes)]))

    def score_together(self) -> NDArray[np.float64]:
        """Score the predictions of all folds at once, since one row has no recall, AUC or R²."""
        run = self.run

        def predict(fold_tree: FoldTree) -> dict[int, Any]:
            table = run.sample.table.take(fold_tree.rows)
            return {step: tree.answer_rows(table)[0] for step, tree in self._prunings(fold_tree)}

        updates: list[dict[int, Any]] = [{} for _ in range(len(run.probes))]
        for fold, answers_by_step in enumerate(run.map(predict)):
            for step, answer in answers_by_step.items():
                updates[step][fold] = answer
        score = self._bound_to(np.concatenate([fold.test for fold in run.folds]))
        answers = np.array(list(updates[0].values()))
        model = _Answered(answers, run.job.schema.classes, run.loss_matrix)
        scores = np.empty(len(updates))
        for step, update in enumerate(updates):
            if update:
                answers[list(update)] = list(update.values())
            scores[step] = score(model) if update else scores[step - 1]
        return scores


class _Answered(BaseEstimator):
    """A stand-in model whose predictions are those of all the leave-one-out trees together."""

    def __init__(self, answers: NDArray[np.float64], classes: Any, loss: Any) -> None:
        self.answers, self.classes, self.loss = answers, classes, loss
        if classes is not None:
            self.classes_ = classes[0] if len(classes) == 1 else list(classes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags

    def _by_output(self) -> list[NDArray[np.float64]]:
        return np.split(self.answers, np.cumsum(list(map(len, self.classes)))[:-1], axis=1)

    def predict_proba(self, X: Any) -> Any:
        return self.answers if len(self.classes) == 1 else self._by_output()

    def predict(self, X: Any) -> NDArray[Any]:
        if self.loss is not None:
            return self.classes_[least_loss(self.answers, self.loss)[0]]
        predictions = self.answers
        if self.classes is not None:
            outputs = zip(self.classes, self._by_output(), strict=True)
            predictions = np.column_stack([labels[p.argmax(axis=1)] for labels, p in outputs])
        return predictions[:, 0] if predictions.shape[1] == 1 else predictions
