"""Why each row got its prediction."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.table import Table
from .._data import raw_levels
from .._reading.cells import Levels
from .._records import BLEND
from .._schema import Schema
from .._tabular import Tabular
from ._digits import percent, percents
from ._splits import Branch, Clause, Region
from ._wording import Wording, plain_labels, show_value
from .rules import Condition, by_output

How = Literal["value", "surrogate", "default", "blend", "stop"]
_CONSEQUENCES = {
    "surrogate": "the surrogate {tests} chose {test}",
    "default": "it took the default branch {test}",
    "blend": "it was blended: {share} took {test}",
    "stop": "it has no branch and gets this node's answer",
}
_PATHS_SHOWN = 8
_ROWS_SHOWN = 20


@dataclass(frozen=True, repr=False)
class Reason:
    """One merged condition on a row's way, with the row's own value. `str` gives its text.

    Attributes
    ----------
    column : str
    value : object
        The row's value, or None if it is missing.
    condition : Condition
        What the branches taken ask of the column.
    how : {"value", "surrogate", "default", "blend", "stop"}
        What chose those branches. With "stop" there was no branch for the value.
    surrogates : tuple of Reason
        The tests that stood in for the value.
    """

    column: str
    value: Any
    condition: Condition
    how: How
    surrogates: tuple[Reason, ...]
    _text: str

    def __repr__(self) -> str:
        return self._text


class Way(NamedTuple):
    """A path from the root to `node`, which `share` of a row took."""

    node: int
    share: float
    prediction: Any
    reasons: tuple[Reason, ...]


@dataclass(frozen=True, repr=False)
class Explanation:
    """One row's prediction and the reasons for it. `str` gives the text.

    Attributes
    ----------
    row : int
        The row's position in X.
    prediction : label or float
        A tuple, if there are several outputs.
    confidence : float or None
        The predicted class's probability, a tuple for several outputs, or None in regression.
    paths : tuple of Way
        The one path that the row took, or all those of a blended row, heaviest first. Each has
        `node`, `share`, `prediction` and `reasons`.
    """

    row: int
    prediction: Any
    confidence: Any
    paths: tuple[Way, ...]
    _words: Wording

    @property
    def reasons(self) -> tuple[Reason, ...]:
        """The merged conditions of the row's path, or of its heaviest one."""
        return self.paths[0].reasons

    @property
    def node(self) -> int:
        """The node where that path ends."""
        return self.paths[0].node

    def _lines(self) -> list[str]:
        if len(self.paths) == 1:
            return list(map(repr, self.reasons))
        lines = [f"a blend of {len(self.paths)} branches:"]
        for way in self.paths[:_PATHS_SHOWN]:
            lines.append(f"{percent(way.share)} to {self._words.outcome(way.prediction)}")
            lines += [f"  {reason}" for reason in way.reasons]
        if rest := self.paths[_PATHS_SHOWN:]:
            lines.append(f"{percent(sum(way.share for way in rest))} to {len(rest)} more")
        return lines

    def __repr__(self) -> str:
        heading = f"Row {self.row}: {self._words.outcome(self.prediction)}"
        if self.confidence is not None:
            heading += f" (probability {percents(self.confidence)})"
        return "\n  ".join([heading, *self._lines()])


class Explanations(Sequence[Explanation]):
    """One `Explanation` for each row, which is worked out when it is asked for.

    Attributes
    ----------
    predictions : ndarray
        What `predict` gives for the rows.
    """

    def __init__(self, model: Any, X: Any, words: Wording) -> None:
        self._words = words
        table = model._encode(X).by_rows()
        self.predictions = model.predict(X)
        # Text is made later, so it must not depend on arrays that the caller may change.
        data = table.data
        self._table = Table(list(map(copy, data)) if isinstance(data, list) else data.copy())
        self._strangers = _columns_with_unseen(X, self._table, words.schema)
        self._branches: dict[int, list[Branch]] = {}

    def __len__(self) -> int:
        return self._table.n_rows

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row, tree = range(len(self))[index], self._words.tree
        table = self._table.take(slice(row, row + 1))
        values = plain_labels(np.reshape(self.predictions[row : row + 1], -1))
        confidence = None
        if tree.is_classifier:
            best = np.maximum.reduceat(tree.answer_rows(table)[0], tree.slot_starts[:-1]).tolist()
            confidence = best[0] if len(best) == 1 else tuple(best)
        prediction = values[0] if len(values) == 1 else tuple(values)
        return Explanation(row, prediction, confidence, self._ways(row, table), self._words)

    def _ways(self, row: int, table: Table) -> tuple[Way, ...]:
        tree = self._words.tree
        visits = tree.router.visits(table, False)[1].tolist()
        deciders = {node: decider for _, node, decider in visits}
        passed = {tree.parent.item(node) for node in deciders}
        cells = _Row(self._words, table, {j: (c, row) for j, c in self._strangers.items()})
        ways = [
            Way(node, share, self._words.prediction_at(node), self._reasons(node, deciders, cells))
            for share, node, _ in visits
            if node not in passed
        ]
        return tuple(sorted(ways, key=lambda way: -way.share))

    def _branches_of(self, node: int) -> list[Branch]:
        if node not in self._branches:
            self._branches[node] = self._words.splits.branches(node)
        return self._branches[node]

    def _reasons(self, end: int, deciders: dict[int, int], cells: _Row) -> tuple[Reason, ...]:
        tree = self._words.tree
        taken, node = [] if tree.is_leaf[end] else [self._branches_of(end)[-1]], end
        while node:
            parent = tree.parent.item(node)
            taken.append(self._branches_of(parent)[node - tree.first_child.item(parent)])
            node = parent
        merged: dict[tuple[int, How], Clause] = {}
        stand_ins: dict[int, dict[int, Region]] = {}
        for branch in reversed(taken):
            decider, region = deciders[branch.parent], branch.clause.region
            how = self._how(branch, decider)
            clause, key = Clause(region, region, branch.clause.share), (region.feature, how)
            merged[key] = merged[key] & clause if key in merged else clause
            if how == "surrogate":
                yes = branch.clause.detours[0].questions[decider - 1][0]
                used = stand_ins.setdefault(region.feature, {})
                used[yes.feature] = used.get(yes.feature, yes) & yes
        return tuple(
            cells.reason(clause, how, stand_ins[feature].values() if how == "surrogate" else ())
            for (feature, how), clause in merged.items()
        )

    def _how(self, branch: Branch, decider: int) -> How:
        _, _, _, n_splits, _, _, fallback, *_ = self._words.tree.nodes.item(branch.parent)
        if branch.stops:
            return "stop"
        if decider < n_splits:
            return "surrogate" if decider else "value"
        if fallback == BLEND:
            return "blend"
        # A branch that holds nothing but missing values is no default.
        return "value" if self._words.is_empty(branch.clause.region) else "default"

    @cached_property
    def nodes(self) -> NDArray[np.intp]:
        """What `apply` gives for the rows."""
        return self._words.tree.apply(self._table)

    def to_frame(self, backend: Any = "pandas") -> Any:
        """Return each row's prediction and reasons, in a "pandas", "polars" or "pyarrow" frame."""
        rows = list(self)
        columns = by_output(self._words, "prediction", [row.prediction for row in rows])
        if self._words.tree.is_classifier:
            columns |= by_output(self._words, "confidence", [row.confidence for row in rows])
        columns["node"] = [row.node for row in rows]
        columns["reasons"] = ["; ".join(map(str.strip, row._lines())) for row in rows]
        return Tabular(columns).to_frame(backend)

    def __str__(self) -> str:
        return "\n".join(map(repr, self))

    def __repr__(self) -> str:
        more = [f"... and {len(self) - _ROWS_SHOWN:,} more rows"] * (len(self) > _ROWS_SHOWN)
        return "\n".join([*map(repr, self[:_ROWS_SHOWN]), *more])


class _Row(NamedTuple):
    """One row's values, in the user's terms."""

    words: Wording
    table: Table
    strangers: dict[int, tuple[Levels, int]]

    def value(self, feature: int) -> tuple[Any, bool]:
        """A cell, and whether it is a level that the model never saw."""
        cell = self.table.column(feature)[0]
        column = self.words.column(feature)
        if (value := column.decode(cell)) is not None:
            return value, False
        if feature in self.strangers:
            levels, row = self.strangers[feature]
            value = levels.values[levels.codes[row]] if levels.codes[row] >= 0 else None
        return value, value is not None

    def reason(self, clause: Clause, how: How, stand_ins: Iterable[Region]) -> Reason:
        words, feature = self.words, clause.region.feature
        value, is_unseen = self.value(feature)
        surrogates = tuple(self.reason(Clause(yes, yes), "value", ()) for yes in stand_ins)
        name, test = words.name(feature), words.test(clause.region)
        fact = f"{name} is missing" if value is None else f"{name} = {show_value(value)}"
        if how == "value":
            text = test if test == fact else f"{test} ({fact})"
        else:
            if value is not None:
                fact += " is unseen" + ("" if is_unseen else " at this node")
            consequence = _CONSEQUENCES[how].format(
                test=test, share=percent(clause.share), tests=" and ".join(map(repr, surrogates))
            )
            text = f"{fact}, so {consequence}"
        condition = Condition(words, clause)
        return Reason(words.raw_name(feature), value, condition, how, surrogates, text)


def _columns_with_unseen(X: Any, table: Table, schema: Schema) -> dict[int, Levels]:
    """The user's own values in columns that may hold new levels, which encoding forgets."""
    suspects = [
        index
        for index, column in schema.described.items()
        if (column.kind == "nominal" and (table.column(index) < 0).any())
        or (column.kind == "ordinal" and np.isnan(table.column(index)).any())
    ]
    return raw_levels(X, schema, suspects) if suspects else {}


def explain(
    model: Any,
    X: Any,
    *,
    feature_names: Iterable[str] | None = None,
) -> Explanations:
    """Give, for each row, the prediction and the conditions that led to it.

    Conditions on one column are merged and shown with the row's own value. A reason says so
    where a surrogate, a default branch or a blend of branches stood in for the value.

    Parameters
    ----------
    model : fitted dtree_fast estimator
    X : table of shape (n_rows, n_features)
        Rows in any form that `predict` takes.
    feature_names : list of str, optional
        Names to use in place of the training data's.

    Returns
    -------
    Explanations
        A sequence of `Explanation` that prints itself and has `to_frame`.

    Examples
    --------
    >>> from dtree_fast import DecisionTreeClassifier, explain
    >>> model = DecisionTreeClassifier().fit([[25], [35], [55]], ["no", "yes", "no"])
    >>> explain(model, [[41]], feature_names=["age"])
    Row 0: class = yes (probability 100%)
      30 < age <= 45 (age = 41)
    """
    return Explanations(model, X, Wording(model, feature_names))
