"""What each fast path earns on the benchmark row that it helps most. One under 15% must go."""

from __future__ import annotations

from collections.abc import Iterator
from timeit import timeit

from dtree_fast._core.support import fast_paths

from .cases import CASES, OURS
from .contenders import fit, make_estimator
from .figures import Figure
from .tables import Draw, load

ROWS = {
    "scanners": "rows_10000",
    "buckets": "shallow",
    "packed_counts": "million_gini",
    "picking_arcs": "weak",
    "lanes": "rows_1000_squared",
    "vector_partition": "rows_10000",
    "counted_columns": "binary_columns",
    "counting_sort": "flights_10000",
    "compaction": "squared",
    "pairs": "wide_short",
    "interleaved_outputs": "outputs_50",
    "random_cut_bounds": "random",
}


def earnings(draw: Draw) -> Iterator[Figure]:
    for path in fast_paths.FLAGS:
        case = next(case for case in CASES if case.name == ROWS[path])
        table, on, off = load(case.data, draw), [], []

        def run(case=case, table=table):
            fit(make_estimator(OURS, case, table.X), table)

        while len(on) < 3 or sum(on) + sum(off) < 0.5:
            on.append(timeit(run, number=1))
            with fast_paths.without(path):
                off.append(timeit(run, number=1))
        title = f"`{path}`, on “{case.title}”"
        yield Figure(title, min(off) / min(on), "×", at_least=1.15)
