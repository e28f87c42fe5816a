"""The encoder that turns a raw table into the columns of a converted tree."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from ..._core.ask import mark_outcomes
from ..._core.table import Table
from ..._data import encode_table
from ..._records import PASS, STOP
from ..._schema import Schema
from ...tree import Tree
from .._splits import Clause
from .._wording import Wording
from ._binary import BinaryForm
from ._float32 import round_between, spaced

UNNAMED = "x{}"  # As scikit-learn's transformers name the columns of an array.
_LONGEST_NAME = 120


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
            for row in rows[shares.argmax(axis=1).ravel() != stops[rows]]:
                name = column_name(self.schema, self.tree.feature[stops[row]])
                raise ValueError(
                    f"Column {name!r} is missing or has an unseen value in row {row}. C4.5 blends "
                    "such a row over all branches, which scikit-learn cannot do. Fill the value, "
                    "or predict with the original model."
                )


def column_name(schema: Schema, feature: int) -> str:
    return schema.columns[feature].name or UNNAMED.format(feature)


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
    words: Wording, copied: NDArray[np.intp], edges: list[NDArray[Any]], form: BinaryForm
) -> tuple[SplitEncoder, NDArray[np.intp]]:
    """The encoder, and the output column that each question of `form` reads."""
    tree = words.tree
    columns = np.searchsorted(copied, tree.feature[form.sources])
    names = [words.raw_name(feature) for feature in copied]
    places: dict[tuple[Any, ...], int] = {}
    asked: list[tuple[int, int]] = []
    branches_of = lru_cache(1)(words.splits.branches)
    for question in np.flatnonzero(~form.is_threshold):
        node, outcome = int(form.sources[question]), int(form.outcomes[question])
        clause = branches_of(node)[-1 if outcome == STOP else outcome].clause
        region = clause.region
        if words.column(region.feature).kind == "ordinal":  # Only whole positions hold a level.
            region = region._replace(low=np.floor(region.low), high=np.floor(region.high))
        test = region, clause.detours
        if test not in places:  # Nodes that ask the same share a column.
            places[test] = len(names)
            asked.append((node, outcome))
            names.append(_name_of(words, clause, node))
        columns[question] = places[test]
    if not names:  # scikit-learn needs a column, even for a single leaf.
        asked, names = [(0, PASS)], ["any row"]
    nodes, outcomes = np.array(asked, np.intp).reshape(-1, 2).T.copy()
    encoder = SplitEncoder(tree, words.schema, copied, edges, nodes, outcomes, _distinct(names))
    return encoder, columns


def _name_of(words: Wording, clause: Clause, node: int) -> str:
    text = words.test(clause.region)
    if len(text) > _LONGEST_NAME:
        text = text[:_LONGEST_NAME] + "..."
    if clause.detours:
        return f"{text} or by the surrogates of node {node}"
    return f"{text} or missing" if words.gap(clause) == "missing" else text


def _distinct(names: list[str]) -> NDArray[Any]:
    """Number the names that shortening, or the user's own column names, made equal."""
    counts = Counter(names)
    numbered = [name if counts[name] == 1 else f"{name} #{i}" for i, name in enumerate(names)]
    return np.array(numbered, object)
