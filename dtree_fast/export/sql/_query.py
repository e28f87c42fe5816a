"""The tree as a SQL expression."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import count
from math import ceil
from typing import Any

import numpy as np

from ..._tree.records import BLEND
from ..._utils import parameters as allow
from ...tree import BLEND_TIE
from .._arguments import check_arguments
from .._splits import Branch, Clause
from .._target_class import class_index, output_index, plain_labels
from .._wording import Wording
from ._column import SqlColumn
from ._dialects import DIALECTS, Dialect, joined

_ALLOWED = {
    "dialect": [allow.one_of(*DIALECTS)],
    "table": [allow.NONE, allow.instance_of("a str, or a tuple of str", str, tuple)],
    "output": [allow.NONE, allow.whole_number(0), allow.instance_of("a target's name", str)],
    "alias": [allow.NONE, allow.instance_of("a str", str)],
}
# Before 3.46, SQLite's parser holds 100 symbols, and every level of nesting takes five or six.
_NESTED_CASES = 8
_NESTED_SUMS = 4
_MOST_ARGUMENTS = 100  # SQLite's functions take 127.


def export_sql(
    model: Any,
    table: str | tuple[str, ...] | None = None,
    dialect: str = "sqlite",
    *,
    probability_of: Any = None,
    leaf: bool = False,
    output: int | str | None = None,
    alias: str | None = None,
    feature_names: Iterable[str] | None = None,
) -> str:
    """Write SQL that gives the model's own answer for every row, NULLs and new levels included.

    Parameters
    ----------
    model : fitted dtree_fast estimator
    table : str or tuple of str, optional
        With a table or view, the result is a SELECT of its columns followed by the prediction.
        Dots separate a schema from a table. A tuple gives the parts exactly.
    dialect : {"sqlite", "postgres", "duckdb"}, default="sqlite"
    probability_of : class label, optional
        Compute this class's probability in place of the predicted class.
    leaf : bool, default=False
        Compute the node that `apply` gives, as `leaf_report` numbers it, in place of a prediction.
    output : int or str, optional
        Which of several outputs. Without it, a SELECT has one column for each.
    alias : str, optional
        The new column's name. By default "prediction", "probability" or "leaf".
    feature_names : list of str, optional
        The columns' names in the database. By default the training data's, or else feature_0,
        feature_1 and so on.

    Returns
    -------
    str
        An expression, or with `table` a SELECT statement.

    Notes
    -----
    PostgreSQL's JIT compiler can spend seconds on a tree of hundreds of leaves. The SELECT is
    written to avoid it. Before you run a large bare expression, run ``SET jit = off``.

    Examples
    --------
    >>> import sqlite3
    >>> from dtree_fast import DecisionTreeClassifier, export_sql
    >>> model = DecisionTreeClassifier().fit([[25], [55]], ["young", "old"])
    >>> expression = export_sql(model, feature_names=["age"])
    >>> sqlite3.connect(":memory:").execute(f"SELECT {expression} FROM (SELECT 70 age)").fetchall()
    [('old',)]
    """
    check_arguments("export_sql", locals(), _ALLOWED)
    words, engine = Wording(model, feature_names), DIALECTS[dialect]
    if leaf and probability_of is not None:
        raise ValueError(
            "Pass either leaf=True or probability_of, as a query computes one of them."
        )
    outputs = list(range(1 if leaf else words.tree.n_outputs))
    if output is not None:
        outputs = [output_index(words.schema, output)]
    if table is None and len(outputs) > 1:
        raise ValueError(
            f"This model has {len(outputs)} outputs, and an expression gives one. Choose it with "
            "output=, or pass table= for a SELECT of them all."
        )
    writer = _Writer(words, engine)
    classes = [class_index(words.schema, probability_of, "probability_of", k) for k in outputs]
    expressions = [writer.leaf()] if leaf else list(map(writer.expression, outputs, classes))
    if table is None:
        return expressions[0]
    alias = alias or ("leaf" if leaf else "prediction" if probability_of is None else "probability")
    aliases = [alias] if len(outputs) == 1 else [f"{alias}_{k}" for k in outputs]
    _distinct_keys(aliases, engine, "Pass a shorter alias")
    selected = map(engine.selected, expressions)
    columns = ",\n".join(map("{} AS {}".format, selected, map(engine.name, aliases)))
    parts = table.split(".") if isinstance(table, str) else table
    if not parts or not all(part and isinstance(part, str) for part in parts):
        raise ValueError(f"table must be a name such as 'rows' or 'schema.rows'. Got {table!r}.")
    return f"SELECT *,\n{columns}\nFROM {'.'.join(map(engine.name, parts))}"


def _distinct_keys(names: Iterable[str], dialect: Dialect, way_out: str) -> set[str]:
    seen: dict[str, str] = {}
    for name in names:
        if (key := dialect.key(name)) in seen:
            raise ValueError(
                f"The columns {seen[key]!r} and {name!r} have the same name in this dialect. "
                f"{way_out}."
            )
        seen[key] = name
    return set(seen)


class _Writer:
    """Writes one tree's expressions."""

    def __init__(self, words: Wording, dialect: Dialect) -> None:
        self.words, self.tree, self.dialect = words, words.tree, dialect
        names = {j: words.raw_name(j) for j in np.unique(self.tree.splits["feature"]).tolist()}
        way_out = "Pass their names in the database as feature_names"
        self._taken = _distinct_keys(names.values(), dialect, way_out)
        self.columns = {
            j: SqlColumn(dialect, words.column(j), name, self._thresholds(j))
            for j, name in names.items()
        }

    def _thresholds(self, feature: int) -> Iterator[float]:
        """Lazy, as only columns of times need them."""
        splits = self.tree.splits
        yield from splits["threshold"][splits["feature"] == feature].tolist()

    def expression(self, output: int, class_index: int | None) -> str:
        """One output's prediction, or the probability of one of its classes."""
        tree, dialect = self.tree, self.dialect
        if tree.is_classifier and class_index is None:
            assert self.words.schema.classes is not None
            labels = list(map(dialect.value, plain_labels(self.words.schema.classes[output])))
            text = self._cases(lambda node: labels[tree.majority.item(node, output)])
            return f"COALESCE({text},\n{self._blended_class(labels)})" if tree.blends else text
        slot = tree.slot_starts.item(output) + (class_index or 0)
        text = self._cases(lambda node: dialect.number(self.words.answers(node).get(slot, 0.0)))
        if tree.blends:
            share = self._blended_shares(0).get(slot, "0")
            text = f"COALESCE({text},\n(SELECT {share}\nFROM {self._known_values}))"
        return f"CAST({text} AS {dialect.double})"

    def leaf(self) -> str:
        """The node where a row ends."""
        text = self._cases(str)
        return f"COALESCE({text},\n{self._blended_leaf()})" if self.tree.blends else text

    def _holds(self, clause: Clause) -> str:
        """The condition for a branch, with the surrogates that place rows which lack the value."""
        region = clause.region
        test = self.columns[region.feature].holds(region)
        for detour in clause.detours:
            others = [
                (self.columns[answer.feature].holds(answer), verdict)
                for question in detour.questions
                for answer, verdict in zip(question, (1, 0), strict=True)
            ]
            whens = " ".join(f"WHEN {holds} THEN {verdict}" for holds, verdict in others)
            passed = self.columns[region.feature].holds(detour.passed)
            test = f"({test} OR {passed} AND CASE {whens} ELSE {detour.default:d} END = 1)"
        return test

    @cached_property
    def _nesting(self) -> list[int]:
        """How deep each subtree's CASEs nest, if its deepest branch goes on in the same CASE."""
        deepest, second = [-1] * self.tree.node_count, [-1] * self.tree.node_count
        nesting, parents = [0] * self.tree.node_count, self.tree.parent.tolist()
        for node in reversed(range(len(nesting))):
            if deepest[node] >= 0:
                nesting[node] = max(deepest[node], second[node] + 1)
            if node:
                up = parents[node]
                second[up] = max(second[up], min(deepest[up], nesting[node]))
                deepest[up] = max(deepest[up], nesting[node])
        return nesting

    def _cases(self, answer: Callable[[int], str]) -> str:
        """The answer for rows that take one path, and NULL for blended ones.

        Engines limit nesting, so each node's deepest branch continues its parent's list of WHENs.
        That bounds the nesting by log2 of the leaves. If even that is too deep, a WHEN joins the
        conditions of several levels.
        """
        if self.tree.node_count == 1:
            return answer(0)
        span = max(1, ceil(self._nesting[0] / _NESTED_CASES))
        return "\n".join(["CASE", *self._whens(0, [], "  ", span, answer), "END"])

    def _whens(
        self, node: int, guards: list[str], indent: str, span: int, answer: Callable[[int], str]
    ) -> Iterator[str]:
        """The lines of a subtree's CASE. `guards` are the conditions that each WHEN must repeat.

        Recursion follows only the shallower branches, so it goes log2(leaves) deep at most.
        """
        tree, splits = self.tree, self.words.splits
        while branches := splits.branches(node):
            deepest = max((branch for branch in branches if not branch.stops), key=self._savings)
            if tree.nodes["fallback"].item(node) == BLEND:
                feature = deepest.clause.region.feature
                unknown = self.columns[feature].holds(splits.unknown(feature))
                yield f"{indent}WHEN {' AND '.join([*guards, unknown])} THEN NULL"
            for branch in branches:
                if branch is deepest:
                    continue
                tests = [*guards, self._holds(branch.clause)]
                if self._is_end(branch):
                    yield f"{indent}WHEN {' AND '.join(tests)} THEN {answer(branch.node)}"
                elif len(tests) < span:
                    yield from self._whens(branch.node, tests, indent, span, answer)
                else:
                    yield f"{indent}WHEN {' AND '.join(tests)} THEN CASE"
                    yield from self._whens(branch.node, [], indent + "  ", span, answer)
                    yield f"{indent}END"
            node = deepest.node
        otherwise = f"WHEN {' AND '.join(guards)} THEN" if guards else "ELSE"
        yield f"{indent}{otherwise} {answer(node)}"

    def _savings(self, branch: Branch) -> tuple[int, bool]:
        """What leaving a branch to ELSE saves: a level of nesting, or else a test for NULL."""
        return self._nesting[branch.node], branch.clause.reach.missing

    def _is_end(self, branch: Branch) -> bool:
        return branch.stops or self.tree.is_leaf.item(branch.node)

    def _alias(self, stem: str, index: int) -> str:
        """A name that hides none of the table's columns that the query reads."""
        names = (f"{stem}{'_' * n}{index}" for n in count(1))
        return next(name for name in names if name not in self._taken)

    @cached_property
    def _known_values(self) -> str:
        """A subquery with each column once, as NULL where a row would be blended."""
        values = (
            f"{column.known()} AS {self._alias('x', j)}" for j, column in self.columns.items()
        )
        return "(SELECT " + ",\n  ".join(values) + f"{self.dialect.fence}) AS known"

    def _share_passing(self, clause: Clause) -> str:
        """The share of a row that passes a clause: 1, 0, or a fraction if its value is unknown."""
        feature = clause.region.feature
        name, number = self._alias("x", feature), self.dialect.number
        holds = self.columns[feature].holds(clause.region, name)
        return (
            f"CASE WHEN {name} IS NULL THEN {number(clause.share)} WHEN {holds} THEN 1 ELSE 0 END"
        )

    def _blended_shares(self, root: int) -> dict[int, str]:
        """Each class's probability: the leaves' probabilities, weighted by the row's share in each.

        Leaves with a common path share its factors through brackets. Those nest only a few levels
        deep, which also bounds this recursion.
        """
        span = ceil(self.tree.max_depth / _NESTED_SUMS)
        terms: dict[int, list[str]] = {}
        for branch, path in self.words.splits.ends(span, root):
            part = joined(list(map(self._share_passing, path.values())), " * ")
            if self._is_end(branch):
                below = {
                    k: self.dialect.number(p) for k, p in self.words.answers(branch.node).items()
                }
            else:
                below = {k: f"({text})" for k, text in self._blended_shares(branch.node).items()}
            for slot, text in below.items():
                terms.setdefault(slot, []).append(f"{part} * {text}")
        return {slot: joined(listed, "\n  + ") for slot, listed in terms.items()}

    def _blended_leaf(self) -> str:
        """The end with a blended row's largest share, the first on a tie.

        The query walks down the tree, and so multiplies shares in the order that `apply` does.
        Rounding then breaks near ties in the same way.
        """
        tree, double = self.tree, self.dialect.double
        edges, parts = [], []
        for _, (parent, node, clause) in self.words.splits.walk():
            # A row that stops at an inner node takes an edge to that node's number less the count.
            key = node - tree.node_count * (node == parent)
            edges.append(f"({parent}, {key}, {node}, {int(key < 0 or tree.is_leaf[node])})")
            parts.append(f"WHEN {key} THEN {self._share_passing(clause)}")
        edges_text, parts_text = ", ".join(edges), "\n  ".join(parts)
        # The names are those of `_alias`, so that none hides a column of the user's.
        up, key_, end, is_end, at, found, done, share = (self._alias("w", k) for k in range(8))
        return (
            f"(WITH RECURSIVE edges({up}, {key_}, {end}, {is_end}) AS (VALUES {edges_text}),\n"
            f"walk({at}, {found}, {done}, {share}) AS (SELECT 0, 0, 0, CAST(1 AS {double})\n"
            f"UNION ALL SELECT {key_}, {end}, {is_end}, {share} * CASE {key_}\n  {parts_text} END\n"
            f"FROM walk JOIN edges ON {up} = {at} CROSS JOIN {self._known_values}\n"
            f"WHERE {share} > 0)\n"
            f"SELECT {found} FROM walk WHERE {done} = 1 ORDER BY {share} DESC, {found} LIMIT 1)"
        )

    def _blended_class(self, labels: list[str]) -> str:
        """The first class whose probability ties with the largest."""
        dialect, shares = self.dialect, dict(sorted(self._blended_shares(0).items()))
        names = {slot: self._alias("p", slot) for slot in shares}
        rivals = list(names.values())
        while len(rivals) > 1:
            groups = (
                rivals[at : at + _MOST_ARGUMENTS] for at in range(0, len(rivals), _MOST_ARGUMENTS)
            )
            rivals = [f"{dialect.greatest}({', '.join([*group, '0'])})" for group in groups]
        whens = " ".join(f"WHEN {name} >= bar THEN {labels[slot]}" for slot, name in names.items())
        columns = ",\n".join(f"{shares[slot]} AS {name}" for slot, name in names.items())
        return (
            f"(SELECT CASE {whens} END\n"
            f"FROM (SELECT *, {rivals[0]} - {dialect.number(BLEND_TIE)} AS bar\n"
            f"FROM (SELECT {columns}\n"
            f"FROM {self._known_values}{dialect.fence}) AS shares) AS rated)"
        )
