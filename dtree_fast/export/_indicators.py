"""The encoder that turns a raw table into the columns of a converted tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from .._core.ask import mark_outcomes
from .._core.table import Table
from .._data import encode_table
from .._records import LEVELS, PASS, STOP, THRESHOLD
from .._schema import Column, Schema
from ..tree import Tree
from ._binary import BinaryForm
from ._float32 import round_between, spaced

_LEVELS_IN_A_NAME = 8


class SplitEncoder(TransformerMixin, BaseEstimator):
    """The first step of the Pipeline that `to_sklearn` returns.

    It gives the numeric columns as they are, and then a 0/1 column for each other test in the
    tree. `get_feature_names_out` names them. It is fitted from the start, and `fit` leaves it so.

    Parameters
    ----------
    tree, schema : Tree, Schema
        The model's.
    copied : ndarray
        The columns that pass through.
    edges : list of ndarray
        For each of them, the thresholds that rounding to float32 must not cross.
    nodes, outcomes : ndarray
        Each 0/1 column tells whether this node would give the row this outcome.
    names : ndarray
        The names of all output columns.
    """

    def __init__(
        self,
        tree: Tree,
        schema: Schema,
        copied: NDArray[np.intp],
        edges: list[NDArray[np.float64]],
        nodes: NDArray[np.intp],
        outcomes: NDArray[np.intp],
        names: NDArray[Any],
    ) -> None:
        self.tree = tree
        self.schema = schema
        self.copied = copied
        self.edges = edges
        self.nodes = nodes
        self.outcomes = outcomes
        self.names = names

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"<SplitEncoder of {len(self.copied)} numeric and {len(self.nodes)} 0/1 columns>"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the model was fitted on."""
        return self.tree.n_features

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """Their names, if they had any."""
        if self.schema.feature_names is None:
            raise AttributeError("The model was fitted without column names.")
        return np.array(self.schema.feature_names, object)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Return the encoder as it is."""
        return self

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return the name of each column that `transform` gives."""
        return self.names.copy()

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Encode rows in any form that the model's `predict` takes."""
        table = encode_table(X, self.schema, "The converted model")
        self._refuse_blended_rows(table)
        encoded = np.empty((table.n_rows, len(self.names)), np.float32, order="F")
        by_columns = table.by_columns()
        for place, feature in enumerate(self.copied):
            encoded[:, place] = round_between(by_columns.column(feature), self.edges[place])
        if len(self.nodes):
            marks = encoded[:, len(self.copied) :]
            mark_outcomes(self.tree, table, self.nodes, self.outcomes, marks)
        return encoded

    def _refuse_blended_rows(self, table: Table) -> None:
        if not self.tree.blends:
            return
        stops = self.tree.router.stops(table)
        for rows, shares in self.tree.blended_rows(table, stops):
            for row in rows[shares.argmax(axis=1) != stops[rows]]:
                name = column_name(self.schema, self.tree.feature[stops[row]])
                raise ValueError(
                    f"Column {name!r} is missing or has an unseen value in row {row}. C4.5 blends "
                    "such a row over all branches, which scikit-learn cannot do. Fill the value, "
                    "or predict with the original model."
                )


def column_name(schema: Schema, feature: int) -> str:
    return f"x{feature}" if schema.feature_names is None else schema.feature_names[feature]


def direct_thresholds(
    tree: Tree, copied: NDArray[np.intp], is_simple: NDArray[np.bool_]
) -> tuple[list[NDArray[np.float64]], NDArray[np.bool_]]:
    """Each copied column's edges, and the simple nodes that test one and need no 0/1 column."""
    nodes = np.flatnonzero(is_simple)
    nodes = nodes[np.argsort(tree.feature[nodes])]
    edges, is_direct = [], is_simple & (tree.threshold == np.inf)
    for testing in np.split(nodes, np.searchsorted(tree.feature[nodes], copied))[1:]:
        edges.append(spaced(tree.threshold[testing]))
        is_direct[testing] |= np.isin(tree.threshold[testing], edges[-1])
    return edges, is_direct


def encoder_for(
    tree: Tree,
    schema: Schema,
    copied: NDArray[np.intp],
    edges: list[NDArray[Any]],
    form: BinaryForm,
) -> tuple[SplitEncoder, NDArray[np.intp]]:
    """The encoder, and the output column that each question of `form` reads."""
    columns = np.searchsorted(copied, tree.feature[form.sources])
    names = [column_name(schema, feature) for feature in copied]
    places: dict[Hashable, int] = {}
    asked: list[tuple[int, int]] = []
    last_node, tests = -1, {}
    for question in np.flatnonzero(~form.is_threshold):
        node, outcome = int(form.sources[question]), int(form.outcomes[question])
        if node != last_node:
            last_node, tests = node, _tests_of(tree, node)
        test = tests[outcome]
        if test not in places:  # Nodes that ask the same share a column.
            places[test] = len(names)
            asked.append((node, outcome))
            feature = test[0]
            names.append(
                _describe(column_name(schema, feature), schema.columns[feature], *test[1:])
            )
        columns[question] = places[test]
    if not names:  # scikit-learn needs a column, even for a single leaf.
        asked, names = [(0, PASS)], ["any row"]
    nodes, outcomes = np.array(asked, np.intp).reshape(-1, 2).T.copy()
    return SplitEncoder(tree, schema, copied, edges, nodes, outcomes, _distinct(names)), columns


def _tests_of(tree: Tree, node: int) -> dict[int, tuple[Any, ...]]:
    """By outcome: the column, the values that lead there, whether missing does, and any node.

    The node is given where the outcome depends on more than that, as it does with surrogates.
    """
    record = tree.nodes[node]
    split = tree.splits[record["first_split"]]
    branches = tree.branches[split["first_branch"] :][: split["n_branches"]].tolist()
    if split["kind"] == THRESHOLD:
        branches = [(float(split["threshold"]), 0), (np.inf, 1)]
    values: dict[int, list[Any]] = {}
    below = -np.inf
    for key, child in branches:
        if key > below:
            values.setdefault(child, []).append(key if split["kind"] == LEVELS else (below, key))
        below = key
    has_surrogates = record["n_splits"] > 1
    takes_the_rest = (split["on_unlisted"], record["fallback"]) if split["kind"] == LEVELS else ()
    return {
        outcome: (
            int(split["feature"]),
            tuple(values.get(outcome, ())),
            bool(outcome == tree.missing_outcome[node]) and not has_surrogates,
            node if has_surrogates or outcome in takes_the_rest else None,
        )
        for outcome in [*range(record["n_children"]), STOP]
    }


def _describe(
    name: str, column: Column, values: tuple[Any, ...], takes_missing: bool, node: int | None
) -> str:
    if column.kind == "nominal" and values:
        shown = [str(column.decode(code)) for code in values[:_LEVELS_IN_A_NAME]]
        shown += [f"{len(values) - len(shown)} more"] * (len(values) > len(shown))
        parts = [f"{name} = {shown[0]}" if len(shown) == 1 else f"{name} in {{{', '.join(shown)}}}"]
    else:
        parts = [_describe_interval(name, column, *bounds) for bounds in values]
    text = " or ".join(parts + [f"{name} is missing"] * takes_missing)
    return text if node is None else f"{text} (node {node})"


def _describe_interval(name: str, column: Column, low: float, high: float) -> str:
    above, up_to = column.decode_threshold(low), column.decode_threshold(high)
    if high == np.inf:
        return f"{name} is present" if low == -np.inf else f"{name} > {above}"
    return f"{name} <= {up_to}" if low == -np.inf else f"{above} < {name} <= {up_to}"


def _distinct(names: list[str]) -> NDArray[Any]:
    """Number the names that shortening, or the user's own column names, made equal."""
    counts = Counter(names)
    numbered = [name if counts[name] == 1 else f"{name} #{i}" for i, name in enumerate(names)]
    return np.array(numbered, object)
