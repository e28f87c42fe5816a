"""A fitted model in its user's words: columns, levels, dates, conditions and answers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from math import floor, inf
from typing import Any

from .._records import STOP
from .._schema import Column
from . import _digits
from ._arguments import fitted_parts, listed_names
from ._splits import Clause, Detour, Region, Splits

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_MISREADABLE = re.compile(r"[,{}]|^\s|\s$|^$|\bmissing\b")
_FEW_LEVELS = 6  # So many are listed even where "not in" or "<=" would be shorter.
_NUMERIC = Column()


def printable(value: Any) -> str:
    """A user's text on one line, with control characters written as Python writes them."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(value))


def show_value(value: Any) -> str:
    """A cell or a level. Text is quoted if it could be taken for a list or for a missing value."""
    if isinstance(value, float):
        return _digits.plain(value)
    text = printable(value)
    return f'"{text}"' if isinstance(value, str) and _MISREADABLE.search(text) else text


class Wording:
    """Text for the parts of one model.

    With `decimals=None` thresholds are faithful. Otherwise they are rounded as far as the splits
    above `max_depth` allow. `show_missing=None` mentions missing values on
    the columns that had some in training.
    """

    def __init__(
        self,
        model: Any,
        feature_names: Iterable[str] | None = None,
        class_names: Iterable[Any] | None = None,
        *,
        decimals: int | None = None,
        zeros: _digits.Zeros = "none",
        max_depth: float = inf,
        show_missing: bool | None = True,
        unnamed: str = "feature_{}",
    ) -> None:
        self.tree, self.schema = tree, schema = fitted_parts(model)
        self.splits = Splits(tree, schema)
        self.criterion: str = getattr(model, "criterion", "entropy")
        if self.criterion in ("gain", "gain_ratio"):
            self.criterion = "entropy"
        self.statistic = "median" if self.criterion == "absolute_error" else "mean"
        self.feature_names: Any = schema.feature_names
        if feature_names is not None:
            count = tree.n_features
            self.feature_names = listed_names(feature_names, count, "feature_names", "columns")
        self._class_names = None
        if class_names is not None and tree.is_classifier and tree.n_outputs == 1:
            count = tree.max_n_classes
            self._class_names = listed_names(class_names, count, "class_names", "classes")
        self._decimals, self._zeros, self._max_depth = decimals, zeros, max_depth
        self.show_missing, self._unnamed = show_missing, unnamed
        self._names: dict[int, str] = {}
        self._sides: dict[tuple[int, float], tuple[str, str, str]] = {}

    def column(self, feature: int) -> Column:
        return self.schema.described.get(feature, _NUMERIC)

    def raw_name(self, feature: int) -> str:
        names = self.feature_names
        return self._unnamed.format(feature) if names is None else names[feature]

    def name(self, feature: int) -> str:
        if feature not in self._names:
            self._names[feature] = printable(self.raw_name(feature))
        return self._names[feature]

    @cached_property
    def target_names(self) -> list[str]:
        stem, count = "class" if self.tree.is_classifier else "value", self.tree.n_outputs
        numbered = [stem] if count == 1 else [f"{stem}_{output}" for output in range(count)]
        return list(map(printable, self.schema.target_names or numbered))

    @cached_property
    def class_names(self) -> list[list[str]]:
        """The text of each output's labels."""
        labels: Any = [self._class_names] if self._class_names else self.schema.classes or ()
        return [list(map(printable, names)) for names in labels]

    def classes_at(self, node: int) -> list[str]:
        majority = self.tree.majority
        return [names[majority.item(node, k)] for k, names in enumerate(self.class_names)]

    def amounts(self, node: int) -> list[tuple[float, int]]:
        """A node's (class weight, slot) pairs, or in regression (prediction, output)."""
        first, count = self.tree.nodes.item(node)[4:6]
        return self.tree.values[first : first + count].tolist()

    def answers(self, node: int) -> dict[int, float]:
        """A node's predictions or probabilities, by slot. An empty leaf has its parent's."""
        tree = self.tree
        node = node if tree.weight.item(node) else tree.parent.item(node)
        weight = tree.weight.item(node) if tree.is_classifier else 1.0
        return {slot: amount / weight for amount, slot in self.amounts(node)}

    def weights(self, node: int) -> list[list[float]]:
        """For each output, a node's weight of every class, or its one prediction."""
        dense = [0.0] * self._slots[-1].stop
        for amount, slot in self.amounts(node):
            dense[slot] = amount
        return [dense[slots] for slots in self._slots]

    @cached_property
    def _slots(self) -> list[slice]:
        starts = self.tree.slot_starts.tolist()
        return list(map(slice, starts, starts[1:]))

    def outcome(self, prediction: Any) -> str:
        """A prediction, of one output or of several, as "target = value"."""
        values = [prediction] if self.tree.n_outputs == 1 else prediction
        texts = map(printable if self.tree.is_classifier else "{:.6g}".format, values)
        return ", ".join(map("{} = {}".format, self.target_names, texts))

    def prediction_at(self, node: int) -> Any:
        """What a node predicts, as a tuple if there are several outputs."""
        if self.schema.classes is None:
            values = [amount for amount, _ in self.amounts(node)]
        else:
            values = [labels[self.tree.majority.item(node, k)] for k, labels in self._labels]
        return values[0] if len(values) == 1 else tuple(values)

    @cached_property
    def _labels(self) -> list[tuple[int, list[Any]]]:
        return list(enumerate(map(plain_labels, self.schema.classes or ())))

    def shows_missing(self, feature: int) -> bool:
        if self.show_missing is None:
            return feature in self.schema.incomplete
        return self.show_missing

    @cached_property
    def _windows(self) -> dict[tuple[int, float], _digits.Window]:
        return _digits.windows(self.tree, self._max_depth)

    def sides(self, feature: int, threshold: float) -> tuple[str, str, str]:
        """The signs for the values below and above a threshold, and its text."""
        key = feature, threshold
        if (sides := self._sides.get(key)) is None:
            column, window = self.schema.described.get(feature), self._windows.get(key)
            is_above = False
            if column and not column.is_plain:
                text = show_value(column.decode_threshold(threshold))
            elif self._decimals is None or window is None:
                text, is_above = _digits.faithful(threshold, window)
            else:
                text = _digits.within(threshold, window, self._decimals, self._zeros)
            sides = self._sides[key] = ("<", ">=", text) if is_above else ("<=", ">", text)
        return sides

    @cached_property
    def unseen_is_missing(self) -> bool:
        """Whether new nominal levels go where missing values do, as in all but ID3."""
        return not (self.tree.nodes["fallback"] == STOP).any()

    def _names_unseen(self, region: Region) -> bool:
        """Whether "missing" does not cover a region's new levels, so that "not in" must."""
        return region.has_unseen and not (region.missing and self.unseen_is_missing)

    def is_empty(self, region: Region) -> bool:
        """Whether a region holds no value but, perhaps, the missing one."""
        if region.codes is None:
            return region.low >= region.high
        n_known = region.n_known(len(self.column(region.feature).levels))
        return not n_known and not self._names_unseen(region)

    def parts(self, region: Region, node: int | None = None) -> tuple[str, str]:
        """The text before and after the column's name, as in "30 < " and "<= 45".

        It mentions the missing value only if the region holds no other. Given the `node` that
        asks, it leaves out the levels that cannot arrive there.
        """
        feature, _, low, high, codes, _ = region
        if codes is not None and not self.is_empty(region):
            return "", self._nominal(region, node)
        if low >= high:
            return "", "is missing" if region.missing else "in {}"
        if low == -inf and high == inf:
            return "", "is not missing"
        column = self.schema.described.get(feature)
        if column and column.kind in ("boolean", "ordinal"):
            levels = column.levels or (False, True)
            first, last = floor(max(low, -1)) + 1, floor(min(high, len(levels) - 1))
            if first == last or len(levels) <= _FEW_LEVELS:
                return "", _among(levels[first : last + 1], False)
        if high == inf:
            _, above, text = self.sides(feature, low)
            return "", f"{above} {text}"
        below, _, text = self.sides(feature, high)
        if low == -inf:
            return "", f"{below} {text}"
        _, above, lowest = self.sides(feature, low)
        return f"{lowest} {above.replace('>', '<')} ", f"{below} {text}"

    @cached_property
    def _arrivals(self) -> dict[int, Region]:
        return self.splits.arrivals(self._max_depth)

    def _nominal(self, region: Region, node: int | None) -> str:
        column = self.column(region.feature)
        n_levels = len(column.levels)
        if region.n_known(n_levels) == n_levels and region.has_unseen:
            return "is not missing"
        sides = [region, region.complement()]
        if node is not None and (arriving := self._arrivals.get(node)):
            # An empty list would say nothing, so such a side stays whole.
            sides = [s & arriving if (s & arriving).n_known(n_levels) else s for s in sides]
        count, n_others = (side.n_known(n_levels) for side in sides)
        is_long = count > max(n_others, _FEW_LEVELS)
        is_negated = (region.has_unseen and is_long) or self._names_unseen(region)
        codes = sides[is_negated].known_codes(n_levels)
        return _among([column.levels[code] for code in codes], is_negated, len(column.families) > 1)

    def test(self, region: Region, node: int | None = None) -> str:
        before, after = self.parts(region, node)
        return f"{before}{self.name(region.feature)} {after}"

    def gap(self, clause: Clause) -> str:
        """How much of the missing values a clause takes, if `test` has not said so."""
        region = clause.region
        if not (region.missing or clause.share) or not self.shows_missing(region.feature):
            return ""
        if clause.share:
            return f"{_digits.percent(clause.share)} of missing"
        return "" if self.is_empty(region) else "missing"

    def detour(self, detour: Detour, separator: str = "; ") -> str:
        """The surrogates' questions in turn, then the answer if none applies."""
        questions = []
        for yes, no in detour.questions:
            n_levels = 0 if yes.codes is None else len(self.column(yes.feature).levels)
            is_partial = n_levels and yes.n_known(n_levels) + no.n_known(n_levels) < n_levels
            questions.append(self.test(yes) + (f" (no if {self.test(no)})" if is_partial else ""))
        default = f"else {'yes' if detour.default else 'no'}"
        return (
            f"the first known of{separator[1:] or separator}{separator.join([*questions, default])}"
        )

    def passed(self, detour: Detour) -> str:
        """The values that a node leaves to its surrogates."""
        region = detour.passed
        return self.test(region) + ("" if self.is_empty(region) else " or missing")


def plain_labels(labels: Any) -> list[Any]:
    """An array's items as Python's types, but for times, which might become integers."""
    return list(labels) if labels.dtype.kind in "Mm" else labels.tolist()


def _among(levels: Any, is_negated: bool, is_mixed: bool = False) -> str:
    texts = [
        f'"{printable(v)}"' if is_mixed and isinstance(v, str) else show_value(v) for v in levels
    ]
    if len(texts) == 1:
        return f"{'!=' if is_negated else '='} {texts[0]}"
    return f"{'not in' if is_negated else 'in'} {{{', '.join(texts)}}}"
