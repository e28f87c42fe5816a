"""The tree as if-then rules."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from math import inf
from typing import Any, NamedTuple

from .._tabular import Tabular
from ._arguments import OPTIONAL_COUNT, check_arguments
from ._digits import brief, percent, percents
from ._splits import Clause, Detour, Path
from ._wording import Wording

_STOP_NOTE = "A row that matches no rule above matches one of these, and stops short of a leaf:"
_BLEND_NOTE = (
    "A row with a missing value, or a level never seen, is blended: it follows every rule that its "
    "known values allow, each weighted by the shares of the training rows that took the rule's "
    "branches on the unknown columns. Its probabilities are the weighted sum of those rules'."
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
        The training weight at the node, which without weights is the number of rows.
    share : float
        The support over that of all the training data.
    confidence : float or None
        The predicted class's probability, a tuple for several outputs, or None in regression.
    """

    node: int
    conditions: tuple[Condition, ...]
    prediction: Any
    support: float
    share: float
    confidence: Any
    _words: Wording

    @property
    def premise(self) -> str:
        """The conditions as text."""
        return " AND ".join(map(repr, self.conditions)) or "always"

    def __repr__(self) -> str:
        outcome = self._words.outcome(self.prediction)
        detail = f"support {brief(self.support)} = {percent(self.share)}"
        if self.confidence is None:
            outcome = f"{self._words.statistic} {outcome}"
        else:
            detail += f", confidence {percents(self.confidence)}"
        return f"IF {self.premise} THEN {outcome}  ({detail})"


class Rules(Sequence[Rule]):
    """One rule for each leaf, from left to right. `str` gives them all, with their notes.

    Attributes
    ----------
    otherwise : list of Rule
        The rules for rows that ID3 or C4.5 has no branch for, which stop at an inner node.
    notes : list of str
        How surrogates, blends and unseen levels are treated.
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
        weight, confidence = tree.weight.item(node), None
        if tree.is_classifier:
            answers = words.answers(node)
            slots = (tree.slot_starts[:-1] + tree.majority[node]).tolist()
            best = [answers[slot] for slot in slots]
            confidence = best[0] if len(best) == 1 else tuple(best)
        share = weight / tree.weight.item(0)
        return Rule(node, conditions, words.prediction_at(node), weight, share, confidence, words)

    def __len__(self) -> int:
        return len(self._rules)

    def __getitem__(self, index: Any) -> Any:
        return self._rules[index]

    @cached_property
    def notes(self) -> list[str]:
        words = self._words
        if words.tree.blends:
            return [_BLEND_NOTE]
        clauses = [condition._clause for rule in self for condition in rule.conditions]
        detours = {detour.node: detour for clause in clauses for detour in clause.detours}
        kinds = {words.column(clause.region.feature).kind for clause in clauses}
        notes = []
        if words.unseen_is_missing and kinds & {"nominal", "ordinal"}:
            notes.append("A level that the model never saw counts as missing.")
        elif "ordinal" in kinds:
            notes.append(
                "In an ordinal column, a level that the model never saw counts as missing."
            )
        if shown := [
            d for _, d in sorted(detours.items()) if words.shows_missing(d.passed.feature)
        ]:
            notes += [_SURROGATE_NOTE, *map(self._footnote, shown)]
        return notes

    def _footnote(self, detour: Detour) -> str:
        words = self._words
        return f"[S{detour.node}] If {words.passed(detour)}: {words.detour(detour)}."

    def __repr__(self) -> str:
        parts: list[Iterable[Any]] = [self]
        if self.otherwise and self._words.show_missing is not False:
            parts.append([_STOP_NOTE, *self.otherwise])
        parts += [self.notes] if self.notes else []
        return "\n\n".join("\n".join(map(str, part)) for part in parts)

    def _repr_html_(self) -> str:
        notes = [*([_STOP_NOTE, *map(str, self.otherwise)] if self.otherwise else []), *self.notes]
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
        if words.tree.is_classifier:
            return Tabular(columns | by_output(words, "confidence", [r.confidence for r in self]))
        return Tabular(columns | by_output(words, words.statistic, [r.prediction for r in self]))

    def to_frame(self, backend: Any = "pandas") -> Any:
        """Return one row for each leaf, as a data frame of "pandas", "polars" or "pyarrow"."""
        return self._table().to_frame(backend)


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
    show_missing: bool | None = True,
) -> Rules:
    """List a tree's if-then rules, of which every row matches exactly one.

    Parameters
    ----------
    model : fitted dtree_fast estimator
    feature_names : list of str, optional
        Names to use in place of the training data's.
    decimals : int, optional
        Round thresholds in the text, as far as the training rows still match the same rules.
        By default they keep 15 digits.
    show_missing : bool or None, default=True
        Whether the text says which rules take missing values. None does so for columns that had
        some in fit.

    Returns
    -------
    Rules
        A sequence of `Rule` that prints itself and has `to_frame`.

    Examples
    --------
    >>> from dtree_fast import DecisionTreeClassifier, export_rules
    >>> model = DecisionTreeClassifier().fit([[25], [35], [55]], ["no", "yes", "no"])
    >>> export_rules(model, feature_names=["age"], show_missing=False)[1]
    IF 30 < age <= 45 THEN class = yes  (support 1 = 33%, confidence 100%)
    """
    check_arguments("export_rules", locals(), {"decimals": OPTIONAL_COUNT})
    shown = None if show_missing is None else bool(show_missing)
    return Rules(Wording(model, feature_names, decimals=decimals, show_missing=shown))
