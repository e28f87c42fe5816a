"""One raw row at a time, against a scikit-learn pipeline with an encoder."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from timeit import timeit
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import dtree_fast

from .figures import Figure
from .tables import Draw, ordinal_encoder

_ROUNDS = 15


def _mixed_table(draw: Draw) -> tuple[pd.DataFrame, Any]:
    """Eight columns of floats with gaps, four of integers, and eight of text."""
    random, n_rows = np.random.RandomState(draw.seed), draw.rows(10_000)
    values = random.normal(size=(20, n_rows))
    columns = {f"amount{j}": np.where(values[j] > 1.5, np.nan, values[j]) for j in range(8)}
    columns |= {f"count{j}": (10 * values[j]).astype(int) for j in range(8, 12)}
    columns |= {f"kind{j}": [f"level {v:.0f}" for v in 2 * abs(values[j])] for j in range(12, 20)}
    return pd.DataFrame(columns), values[:12].sum(axis=0) + abs(values[12:]).sum(axis=0) > 6.4


def _ratio(theirs: Callable[[], Any], ours: Callable[[], Any]) -> float:
    """The two take turns, so that a change in the machine's speed falls on both."""
    assert len(theirs()) == len(ours()) == 1
    return median(
        (timeit(theirs, number=10) / 10) / (timeit(ours, number=200) / 200) for _ in range(_ROUNDS)
    )


def one_row(draw: Draw) -> Iterator[Figure]:
    X, y = _mixed_table(draw)
    model = dtree_fast.DecisionTreeClassifier(max_depth=10).fit(X, y)
    pipeline = make_pipeline(ordinal_encoder(X), DecisionTreeClassifier(max_depth=10)).fit(X, y)
    frames = {"pandas": X[:1], "Polars": pl.from_pandas(X[:1])}
    record = frames["Polars"].row(0, named=True)
    # The pipeline is handed a ready frame, so the time to build one is not counted against it.
    rows = [("One record", record, frames["pandas"], 100)]
    rows += [(f"A one-row {library} frame", frame, frame, 10) for library, frame in frames.items()]
    for title, ours, theirs, target in rows:
        ratio = _ratio(partial(pipeline.predict, theirs), partial(model.predict, ours))
        title = f"{title} of 20 mixed columns, against scikit-learn + encoder"
        yield Figure(title, ratio, "×", at_least=target)
