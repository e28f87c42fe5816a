"""A forest's fit in stages, which may run in different processes."""

from __future__ import annotations

from copy import copy
from typing import Any

from ..._data.sample import Sample
from ..._data.schema import Schema
from ..._utils.progress import Progress
from ._forest import Forest, warn_of_column_vector
from ._members import Members

# Some trees, as `Members.stored` gives them.
StoredTrees = dict[str, Any]


class StagedForestFit:
    """The stages of `Forest.fit`, each on one thread. Only `finish` changes anything."""

    def __init__(self, forest: Forest) -> None:
        n_earlier = len(forest._earlier())
        forest._check_parameters(n_earlier)
        self.seeds = forest._draw_seeds(n_earlier)  # One for each new tree.
        self._forest = copy(forest)
        if not n_earlier:  # An earlier fit need not travel.
            self._forest.__dict__ = forest.get_params(deep=False)
        self._forest.n_jobs = None

    def read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Sample]:
        return self._forest._read_rows(X, y, sample_weight)

    def grow(self, schema: Schema, sample: Sample, trees: range) -> StoredTrees:
        """Some of the new trees."""
        seeds = self.seeds[trees.start : trees.stop]
        stored = Members(schema, self._forest._grow(sample, schema, seeds, Progress())).stored()
        # All parts have the same batch, which can hold a weight for every row.
        return stored | {"batches": []} if trees.start else stored

    def judge(self, schema: Schema, sample: Sample, parts: list[StoredTrees]) -> dict[str, Any]:
        """The attributes that `oob_score` adds."""
        return self._forest._judge(self._join(schema, parts), sample, Progress())

    def finish(
        self,
        forest: Forest,
        y: Any,
        schema: Schema,
        parts: list[StoredTrees],
        findings: dict[str, Any],
    ) -> None:
        """Give the trees to the forest."""
        warn_of_column_vector(schema, y)
        forest._replace_fitted(schema, findings | {"_members": self._join(schema, parts)})

    def _join(self, schema: Schema, parts: list[StoredTrees]) -> Members:
        members = self._forest._earlier()
        if parts:
            whole = parts[0] | {"trees": [tree for part in parts for tree in part["trees"]]}
            members = members + Members.restore(whole, schema).members
        return Members(schema, members)
