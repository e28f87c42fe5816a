"""Forests' sizes and held-out scores, beside scikit-learn's."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from sklearn.model_selection import ShuffleSplit, cross_val_score

import dtree_fast

from . import cases, panels, tables
from .cases import OURS, case
from .contenders import fit, make_estimator
from .figures import Figure
from .tables import Data, Draw, describe, load

_N_TREES = 20  # Both sides gain alike from more, and take longer.
_LEVEL = 0.01  # Scores this close count as level.
_NUMBERS = {
    "Clusters": cases.SMALL,
    "Friedman": cases.FRIEDMAN.but(rows=3_000),
    "Digits": Data(tables.digits, 2_000),
    "Diamonds, price": cases.DIAMONDS.but(rows=10_000, form="C"),
}


def _both(kind: str, data: Data, X: Any) -> list[Any]:
    task = case("", "", data, estimator=kind, n_estimators=_N_TREES)
    return [make_estimator(library, task, X) for library in (OURS, "scikit-learn")]


def sizes(draw: Draw) -> Iterator[Figure]:
    for title, data in {"classes": cases.SMALL, "regression": _NUMBERS["Friedman"]}.items():
        table = load(data.but(form="float64"), draw)
        ours, theirs = (fit(model, table) for model in _both("RandomForest", data, table.X))
        ours.predict(table.X)
        with tempfile.TemporaryDirectory() as folder:
            dtree_fast.save(ours, path := Path(folder, "forest.dtree"))
            saved = path.stat().st_size
        held = sum(member.packed.nbytes for member in ours._members.members)
        # scikit-learn's pickle holds the same arrays as its memory.
        whole = len(pickle.dumps(theirs))
        for place, size in {"saved": saved, "in memory": held}.items():
            work = f"A forest {place}, {title}, {describe(table.X)}: share of scikit-learn's bytes"
            yield Figure(work, 100 * size / whole, "%", at_most=50)


def scores_on_numbers(draw: Draw) -> Iterator[Figure]:
    splits = ShuffleSplit(4, test_size=0.25, random_state=draw.seed)
    for kind in "RandomForest", "ExtraTrees":
        for title, data in _NUMBERS.items():
            X, y, _ = load(data, draw)
            ours, theirs = (
                cross_val_score(model, X, y, cv=splits, error_score="raise").mean()
                for model in _both(kind, data, X)
            )
            work = f"{kind}, {title} (scikit-learn: {theirs:.3f})"
            yield Figure(work, ours, "accuracy" if data.classes else "R²", theirs - _LEVEL)


def scores_on_many_levels(draw: Draw) -> Iterator[Figure]:
    leads = []
    for name, table in panels.MANY_LEVELS.items():
        X, y = table.load()
        task = cases.LINEAR if table.scoring == "r2" else cases.CLUSTERS
        ours, theirs = (
            table.held_out_score(model, X, y, draw.seed) for model in _both("RandomForest", task, X)
        )
        leads.append(ours - theirs)
        work = f"RandomForest, {name} (scikit-learn with ordinal codes: {theirs:.3f})"
        yield Figure(work, ours, table.scoring.replace("r2", "R²").replace("roc_auc", "AUC"))
    yield Figure("RandomForest: mean lead over scikit-learn", 100 * fmean(leads), "points", 0)
