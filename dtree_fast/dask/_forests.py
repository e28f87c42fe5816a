"""Fit a forest: every worker gets the encoded table once, and grows its share of the trees."""

from __future__ import annotations

from copy import copy
from functools import partial
from typing import Any

from .._core.data.table import Table
from .._data.reading.selection import roles_of
from .._data.reading.warn import held_warnings, warn
from .._data.sample import Sample
from .._data.schema import Schema
from ..estimators.forest._staged import StagedForestFit, StoredTrees
from ._arguments import Arguments
from ._cluster import Cluster
from ._inputs import columns_of
from ._sizes import check_table_fits, tree_runs
from ._stored import WholeTable

# Shares of the progress bar.
_ENCODING, _GROWING = 0.05, 0.8


def fit_forest(
    cluster: Cluster, forest: Any, stages: StagedForestFit, X: Any, y: Any, sample_weight: Any
) -> None:
    n_columns, names = columns_of(X)
    roles_of(forest.categorical_features, n_columns, names)  # A wrong one is refused at once.
    given = Arguments(cluster, X, y, sample_weight, partial(check_table_fits, cluster, n_columns))
    first = cluster.home(0)
    shared = cluster.run(partial(copy, stages), home=first)
    read = cluster.run(_read, shared, *map(given.whole, ("X", "y", "sample_weight")), home=first)
    table, schema_there, warnings = (cluster.item(read, index, first) for index in range(3))
    del read
    schema, messages = cluster.fetch([schema_there, warnings], _ENCODING)
    for message in messages:
        warn(message)

    inputs = shared, schema_there, table
    grown = [
        cluster.run(partial(_grow, trees), *inputs, home=cluster.home(index))
        for index, trees in enumerate(tree_runs(cluster, len(stages.seeds)))
    ]
    parts, findings = cluster.fetch(grown, _GROWING), {}
    if forest.oob_score:
        [(findings, messages)] = cluster.fetch([cluster.run(_judge, *inputs, grown, home=first)])
        for message in messages:
            warn(message)
    stages.finish(forest, y, schema, parts, findings)


# The rest runs on the workers.


def _sample(table: WholeTable) -> Sample:
    return Sample(Table(table.data), table.targets, table.weights)


def _read(
    stages: StagedForestFit, X: Any, y: Any, sample_weight: Any
) -> tuple[WholeTable, Schema, list[str]]:
    with held_warnings() as warnings:
        schema, sample = stages.read(X, y, sample_weight)
    return WholeTable(sample.table.data, sample.targets, sample.weights), schema, warnings


def _grow(trees: range, stages: StagedForestFit, schema: Schema, table: WholeTable) -> StoredTrees:
    return stages.grow(schema, _sample(table), trees)


def _judge(
    stages: StagedForestFit, schema: Schema, table: WholeTable, parts: list[StoredTrees]
) -> tuple[dict[str, Any], list[str]]:
    with held_warnings() as warnings:
        return stages.judge(schema, _sample(table), parts), warnings
