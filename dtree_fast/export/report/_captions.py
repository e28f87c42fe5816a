"""The words of a leaf report, which its text and its page share."""

from __future__ import annotations

from collections.abc import Iterator
from math import isnan
from typing import Any

import numpy as np

from ..._utils.plurals import counted
from .._digits import brief, percent
from ._leaves import Leaves

_PSI_MODERATE, _PSI_LARGE = 0.1, 0.25  # The limits that credit scoring customarily uses.
_THIN_LEAF = 30


def _percent(share: float) -> str:
    """A share with one decimal, or more if it would read as 0%."""
    return percent(share) if 1e-12 < share < 0.001 else f"{share:.1%}"


class Captions:
    """Headings, cells, findings and notes, for the `columns` of some leaves."""

    def __init__(self, leaves: Leaves, columns: dict[str, Any]) -> None:
        self.leaves, self.columns, words = leaves, columns, leaves.words
        self.is_classifier = words.tree.is_classifier
        self.target = words.target_names[leaves.output]
        self.measure = "rate" if self.is_classifier else "mean"
        self.population = "weight" if "weight" in columns else "rows"
        if not self.is_classifier:
            self.subject = self.target
        elif leaves.has_one_target:
            self.subject = f"{self.target} = {self.class_name(leaves.groups[0])}"
        else:
            self.subject = f"the predicted {self.target}"

    def class_name(self, index: int) -> str:
        return self.leaves.words.class_names[self.leaves.output][index]

    @property
    def title(self) -> str:
        return f"Leaf report: {self.measure} of {self.subject}"

    def rate(self, value: float) -> str:
        if isnan(value):
            return ""
        return (
            _percent(value) if self.is_classifier else brief(value, self.leaves.words.value_digits)
        )

    def findings(self) -> list[str]:
        """What a reader should know first, in a few sentences."""
        leaves, new, train = self.leaves, self.leaves.new, self.leaves.train
        size = counted(new.rows.sum(), "row")
        if self.population == "weight":
            size += f" of weight {brief(new.weight.sum())}"
        count = counted(leaves.words.tree.n_leaves, "leaf", "leaves")
        lines = [f"{size} in {count}, against {train.rows.sum():,.0f} in training."]
        if leaves.has_y:
            rate, trained = (self.rate(leaves.overall(sums)) for sums in (new, train))
            name = self.measure if leaves.has_one_target else "accuracy"
            lines.append(f"The {name} is {rate}{trained and f', against {trained} in training'}.")
            auc, train_auc = leaves.auc(new), leaves.auc(train)
            if not isnan(auc):
                against = "" if isnan(train_auc) else f", against {train_auc:.3f}"
                lines[-1] += f" The AUC is {auc:.3f}{against}."
        lines += [*self._pure_leaves(), self._stability()]
        shifted = self.columns["shifted"]
        if not shifted.any():
            return [*lines, "No single leaf has shifted by more than chance explains."]
        held = percent(min(self.columns["share"][shifted].sum(), 1))
        count = counted(shifted.sum(), "leaf has", "leaves have")
        return [*lines, f"{count} shifted, with {held} of the {self.population}."]

    def _pure_leaves(self) -> Iterator[str]:
        """How the leaves that looked certain fared together, as each may be too small to flag."""
        new, train = self.leaves.new, self.leaves.train
        for certain in (0, 1) if self.is_classifier and self.leaves.has_y else ():
            is_pure = (np.abs(train.rate - certain) < 1e-12) & (new.weight > 0)
            if is_pure.any():
                rate = np.average(new.rate[is_pure], weights=new.weight[is_pure]).item()
                yield (
                    f"Where the training rate was {certain:.0%}, it is {self.rate(rate)} here "
                    f"({counted(new.rows[is_pure].sum(), 'row')} in "
                    f"{counted(is_pure.sum(), 'leaf', 'leaves')})."
                )

    def _stability(self) -> str:
        psi, by_chance = self.leaves.psi_parts.sum(), self.leaves.psi_by_chance
        if psi < _PSI_MODERATE:
            verdict = "stable"
        elif psi <= by_chance:
            verdict = f"too few rows to tell, as chance alone can give {by_chance:.2f}"
        else:
            verdict = f"a {'moderate' if psi < _PSI_LARGE else 'large'} shift"
        return f"The population stability index is {psi:.3f}: {verdict}."

    def cells(self, places: Any) -> dict[str, list[str]]:
        """The shown columns by heading, for the leaves at these places in the table."""
        leaves, words = self.leaves, self.leaves.words

        def shown(name: str, show: Any) -> list[str]:
            values = np.asarray(self.columns[name])[places].tolist()
            return ["" if value != value else show(value) for value in values]

        def rows(name: str) -> list[str]:
            is_whole = self.columns[name].dtype.kind == "i"
            return shown(name, "{:,}".format if is_whole else "{:,.1f}".format)

        cells = {"node": shown("node", str)}
        if self.is_classifier:
            majority = words.tree.majority[leaves.nodes[places], leaves.output]
            cells["predicts"] = list(map(self.class_name, majority))
        elif not np.allclose(leaves.scores, leaves.train.rate, rtol=1e-9, atol=0):
            cells["predicts"] = shown("prediction", self.rate)
        cells["rows"] = rows("rows")
        if self.population == "weight":
            cells["weight"] = shown("weight", brief)
        cells["share"] = shown("share", _percent)
        if leaves.has_y:
            cells[self.measure] = shown("rate", self.rate)
            ends = zip(shown("low", self.rate), shown("high", self.rate), strict=True)
            cells["95% interval"] = [low and f"{low} to {high}" for low, high in ends]
            if not leaves.is_signed:
                cells["lift"] = shown("lift", "{:.2f}".format)
                cells["capture"] = shown("capture", _percent)
        cells["train rows"] = rows("train_rows")
        cells["train share"] = shown("train_share", _percent)
        cells[f"train {self.measure}"] = shown("train_rate", self.rate)
        if not leaves.has_y:
            cells["PSI"] = shown("psi_part", "{:.3f}".format)
        for name in "shift", "rule":
            cells[name] = [self.columns[name][place] for place in places]
        return cells

    def notes(self) -> list[str]:
        """What is special about this tree or these rows."""
        leaves, tree, notes = self.leaves, self.leaves.words.tree, []
        if thin := (leaves.new.rows < _THIN_LEAF).sum():
            count = counted(thin, "leaf has", "leaves have")
            notes.append(
                f"{count} under {_THIN_LEAF} rows, too few to reveal any but a large shift."
            )
        if (leaves.train.rows[tree.is_leaf[leaves.nodes]] == 0).any():
            notes.append("A leaf without training rows predicts as its parent does.")
        if tree.loss is not None:
            notes.append("Each leaf predicts the class of least expected cost.")
        if not tree.is_leaf[leaves.nodes].all():
            notes.append(
                "Rows with a value that has no branch are listed at the node they stop at."
            )
        if any(self.columns[name].dtype.kind == "f" for name in ("rows", "train_rows")):
            notes.append("A row that is blended counts in each leaf by its share there.")
        if np.isnan(leaves.train.rate).all():
            notes.append(f"The model lacks training {self.measure}s to compare, so none is tested.")
        if self.population == "weight":
            notes.append(f"Shares and {self.measure}s are weighted by sample_weight.")
        elif tree.is_weighted:
            notes.append("The model was fitted with weights, but here every row counts once.")
        return notes
