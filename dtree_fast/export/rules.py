"""The tree as if-then rules."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.tabular import Tabular
from ..tree import Tree
from ._arguments import OPTIONAL_COUNT, OPTIONAL_POSITIVE, check_arguments
from ._digits import brief, percent, percents
from ._splits import Clause, Detour, Path
from ._wording import Wording, one_or_tuple

_STOP_NOTE = "A row that matches no rule above matches one of these, and stops short of a leaf:"
_BLEND_NOTE = (
    "A row with a missing value, or a level never seen, is blended: it follows every rule that its "
    "known values allow, each weighted by the shares of the training rows that took the rule's "
    "branches on the unknown columns. Its probabilities are the weighted sum of those rules'."
)
_RARE_NOTE = (
    "In {}, the levels that were rare at a node go one way together, and new levels go with them."
)
_SURROGATE_NOTE = (
    "Where a marked condition's own value cannot decide, surrogate tests answer in its place:"
)


class Condition:
    """What a rule asks of one column. `str` gives its text.

    Attributes
    ----------
    column : str
    low, high : value or None
        In an ordered column the condition is `low < value <= high`. None is no bound.
    levels : tuple or None
        The levels that pass, of a nominal or an ordinal column, or of a boolean one. It is
        empty, whatever the column, if no value that is present passes.
    missing, unseen : bool
        Whether a missing value passes, and a level that the model never saw.
    share : float
        The part of a row that passes if C4.5 blends it on this column.
    surrogates : tuple of Surrogates
        If there are any, a row passes if its value passes `with_surrogates`, and each of these
        that applies to it says yes.
    """

    __slots__ = ("_clause", "_words")

    def __init__(self, words: Wording, clause: Clause) -> None:
        self._words, self._clause = words, clause

    @property
    def column(self) -> str:
        return self._words.raw_name(self._clause.region.feature)

    def _decoded(self, bound: float) -> Any:
        column = self._words.column(self._clause.region.feature)
        return None if abs(bound) == inf else column.decode_threshold(bound)

    @property
    def low(self) -> Any:
        return self._decoded(self._clause.region.low)

    @property
    def high(self) -> Any:
        return self._decoded(self._clause.region.high)

    @property
    def levels(self) -> tuple[Any, ...] | None:
        region = self._clause.region
        column = self._words.column(region.feature)
        if region.codes is not None:
            return tuple(column.levels[code] for code in region.known_codes(len(column.levels)))
        if column.kind not in ("ordinal", "boolean"):
            return () if region.low >= region.high else None
        levels = enumerate(column.levels or (False, True))
        return tuple(level for code, level in levels if region.low < code <= region.high)

    @property
    def missing(self) -> bool:
        return self._clause.region.missing

    @property
    def unseen(self) -> bool:
        region = self._clause.region
        return region.missing if region.codes is None else region.has_unseen

    @property
    def share(self) -> float:
        return self._clause.share

    @property
    def with_surrogates(self) -> Condition:
        """The same condition, widened by the values that surrogates may let pass."""
        return self._plain(self._clause.reach)

    @property
    def surrogates(self) -> tuple[Surrogates, ...]:
        return tuple(
            Surrogates(
                self._plain(detour.passed),
                tuple((self._plain(yes), self._plain(no)) for yes, no in detour.questions),
                detour.default,
            )
            for detour in self._clause.detours
        )

    def _plain(self, region: Any) -> Condition:
        return Condition(self._words, Clause(region, region))

    def __repr__(self) -> str:
        words, clause = self._words, self._clause
        text = words.test(clause.region)
        if clause.region.missing and words.gap(clause):
            text = f"({text} or missing)"
        if clause.detours and words.shows_missing(clause.region.feature):
            text += f" [{', '.join(f'S{detour.node}' for detour in clause.detours)}]"
        return text


class Surrogates(NamedTuple):
    """How one node decides for the rows that meet `applies`.

    The first (yes, no) pair of `tests` with a condition that holds decides, and else `default`.
    """

    applies: Condition
    tests: tuple[tuple[Condition, Condition], ...]
    default: bool


@dataclass(frozen=True, repr=False)
class Rule:
    """One if-then rule. `str` gives its text.

    Attributes
    ----------
    node : int
        The index in `tree_` of the node where the rule ends.
    conditions : tuple of Condition
        One for each column that the rule tests. All must hold.
    prediction : label or float
        A tuple, if there are several outputs.
    support : float
        The number of training rows that match the rule, whatever their weights.
    share : float
        The support over the number of all training rows.
    confidence : float or None
        The predicted class's share of those rows, or its probability if there are none. It is a
        tuple for several outputs, and None in regression.
    weight : float
        The training weight of those rows. Without class or sample weights it is the support.
    probability : float or None
        What `predict_proba` gives the predicted class. Without weights it is the confidence.
    """

    node: int
    conditions: tuple[Condition, ...]
    prediction: Any
    support: float
    share: float
    confidence: Any
    weight: float
    probability: Any
    _observed: list[float] | None
    _words: Wording

    @property
    def premise(self) -> str:
        """The conditions as text."""
        return " AND ".join(map(repr, self.conditions)) or "always"

    def __repr__(self) -> str:
        words, outcome = self._words, self._words.outcome(self.prediction)
        details = [f"support {brief(self.support)} = {percent(self.share)}"]
        observed = self._observed
        if self.probability is None:
            outcome = f"{words.statistic} {outcome}"
            if observed:
                details.append(f"unweighted mean {' and '.join(words.show_predictions(observed))}")
        else:
            if observed:
                details.append(f"confidence {percents(observed)}")
            # monotonic_cst, like weights, can move a probability away from the observed rate.
            if words.weighted or not observed or self.probability != self.confidence:
                details.append(f"{words.weighted}probability {percents(self.probability)}")
        return f"IF {self.premise} THEN {outcome}  ({', '.join(details)})"


class Rules(Sequence[Rule]):
    """One rule for each leaf, from left to right. `str` gives them all, with their notes.

    Attributes
    ----------
    otherwise : list of Rule
        The rules for rows that ID3 or C4.5 has no branch for, which stop at an inner node.
    notes : list of str
        How surrogates, blends, and rare and new levels are treated.
    """

    def __init__(self, words: Wording) -> None:
        self._words = words
        self._rules = [] if words.tree.node_count > 1 else [self._rule(0, {})]
        self.otherwise: list[Rule] = []
        for branch, path in words.splits.ends():
            (self.otherwise if branch.stops else self._rules).append(self._rule(branch.node, path))

    def _rule(self, node: int, path: Path) -> Rule:
        words, tree = self._words, self._words.tree
        conditions = tuple([Condition(words, clause) for clause in path.values()])
        rows, weight = _ending_at(tree, words.rows, node), _ending_at(tree, tree.weight, node)
        observed = words.observed(node) if rows and (tree.is_classifier or words.weighted) else None
        confidence = probability = None
        if tree.is_classifier:
            probability = one_or_tuple(words.probabilities(node))
            confidence = one_or_tuple(observed) if observed else probability
        figures = rows, rows / words.rows.item(0), confidence, weight, probability, observed
        return Rule(node, conditions, words.prediction_at(node), *figures, words)

    def __len__(self) -> int:
        return len(self._rules)

    def __getitem__(self, index: Any) -> Any:
        return self._rules[index]

    @cached_property
    def notes(self) -> list[str]:
        words = self._words
        clauses = [condition._clause for rule in self for condition in rule.conditions]
        features = sorted({clause.region.feature for clause in clauses})
        incomplete = list(filter(words.shows_missing, features))
        if words.tree.blends:
            return (
                [_BLEND_NOTE] if incomplete or any(words.column(j).levels for j in features) else []
            )
        notes = []
        if names := ", ".join(words.name(j) for j in features if j in words.pooled_features):
            notes.append(_RARE_NOTE.format(names))
        if names := ", ".join(map(words.name, filter(words.new_is_missing, incomplete))):
            notes.append(f"In {names}, a level that the model never saw counts as missing.")
        detours = {detour.node: detour for clause in clauses for detour in clause.detours}
        if shown := [d for _, d in sorted(detours.items()) if d.passed.feature in incomplete]:
            notes += [_SURROGATE_NOTE, *map(self._footnote, shown)]
        return notes

    def _footnote(self, detour: Detour) -> str:
        words = self._words
        applies = words.test(detour.passed) + " or missing" * (not words.is_empty(detour.passed))
        return f"[S{detour.node}] If {applies}: {words.detour(detour)}."

    def _fallback_lines(self) -> list[str]:
        """The rules of `otherwise`, less those that only a gap in a complete column can meet."""
        words = self._words
        shown = [
            str(rule)
            for rule in self.otherwise
            if all(
                words.shows_missing(region.feature) or not words.is_empty(region)
                for region in (condition._clause.region for condition in rule.conditions)
            )
        ]
        return [_STOP_NOTE, *shown] if shown else []

    def __repr__(self) -> str:
        parts = list(map(str, self)), self._fallback_lines(), self.notes
        return "\n\n".join("\n".join(part) for part in parts if part)

    def _repr_html_(self) -> str:
        notes = [*self._fallback_lines(), *self.notes]
        shown = notes[: Tabular.max_rows] + ["..."] * (len(notes) > Tabular.max_rows)
        return self._table()._repr_html_() + "".join(f"<p>{escape(note)}</p>" for note in shown)

    def _table(self) -> Tabular:
        words = self._words
        columns = {
            "node": [rule.node for rule in self],
            "conditions": [rule.premise for rule in self],
            **by_output(words, "prediction", [rule.prediction for rule in self]),
            "support": [rule.support for rule in self],
            "share": [rule.share for rule in self],
        }
        if words.weighted:
            columns["weight"] = [rule.weight for rule in self]
        if words.tree.is_classifier:
            figures = {"confidence": [rule.confidence for rule in self]}
            if words.weighted:
                figures["weighted_probability"] = [rule.probability for rule in self]
                if not words.tree.unweighted:
                    del figures["confidence"]
        else:
            figures = {words.statistic.replace(" ", "_"): [rule.prediction for rule in self]}
            if words.weighted and words.tree.unweighted:
                means = [rule._observed or [] for rule in self]
                figures["unweighted_mean"] = list(map(one_or_tuple, means))
        for heading, values in figures.items():
            columns |= by_output(words, heading, values)
        return Tabular(columns)

    def to_frame(self, backend: Any = "pandas") -> Any:
        """Return one row for each leaf, as a data frame of "pandas", "polars" or "pyarrow"."""
        return self._table().to_frame(backend)


def _ending_at(tree: Tree, amounts: NDArray[np.float64], node: int) -> float:
    """The part of a node's rows or weight that goes to no child."""
    total, first, count = (
        amounts.item(node),
        tree.first_child.item(node),
        tree.n_children.item(node),
    )
    rest = total - float(amounts[first : first + count].sum()) if count else total
    return rest if rest > total * 1e-9 else 0.0  # Anything less is rounding error.


def by_output(words: Wording, heading: str, values: list[Any]) -> dict[str, list[Any]]:
    """A table's column, or one for each output if the values are tuples."""
    if words.tree.n_outputs == 1:
        return {heading: values}
    return {f"{heading}_{k}": [value[k] for value in values] for k in range(words.tree.n_outputs)}


def export_rules(
    model: Any,
    *,
    feature_names: Iterable[str] | None = None,
    decimals: int | None = None,
    show_missing: bool | None = None,
    max_levels: int | None = 30,
) -> Rules:
    """List a tree's if-then rules, of which every row matches exactly one.

    Parameters
    ----------
    model : fitted dtree_fast estimator
    feature_names : list of str, optional
        Names to use in place of the training data's.
    decimals : int, optional
        Round thresholds between computed values, as far as the training rows still match the same
        rules. By default they are exact.
    show_missing : bool or None, default=None
        Whether the text says which rules take missing values. None does so for columns that had
        some in fit.
    max_levels : int or None, default=30
        A longer list of levels is cut short, with a count of the rest. None lists them all.

    Returns
    -------
    Rules
        A sequence of `Rule` that prints itself and has `to_frame`.

    Examples
    --------
    >>> from dtree_fast import DecisionTreeClassifier, export_rules
    >>> model = DecisionTreeClassifier().fit([[25], [35], [55]], ["no", "yes", "no"])
    >>> export_rules(model, feature_names=["age"])[1]
    IF 30 < age <= 45 THEN class = yes  (support 1 = 33%, confidence 100%)
    """
    allowed = {"decimals": OPTIONAL_COUNT, "max_levels": OPTIONAL_POSITIVE}
    check_arguments("export_rules", locals(), allowed)
    return Rules(
        Wording(
            model,
            feature_names,
            decimals=decimals,
            show_missing=show_missing,
            max_levels=max_levels,
        )
    )
