"""What each fast path earns on the benchmark row that it helps most. One under 15% must go."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from timeit import timeit

from dtree_fast._core.support import fast_paths

from .cases import CASES, OURS, WAVES, case
from .contenders import fit, make_estimator
from .figures import Figure
from .tables import Draw, load

# Too slow for the peers. The constraint makes the fit sort the whole table.
_BEYOND_CACHE = case(
    "beyond_cache",
    "Monotonic, depth 12, 6,000,000 × 10",
    WAVES.but(rows=6_000_000, columns=10, classes=0),
    max_depth=12,
    monotonic_cst=[0] * 9 + [1],
)
ROWS = {
    "scanners": "rows_10000",
    "buckets": "shallow",
    "picking_arcs": "weak",
    "lanes": "rows_1000_squared",
    "vector_partition": "rows_10000",
    "discrete_columns": "binary_columns",
    "compaction": "beyond_cache",
    "pairs": "wide_short",
    "interleaved_outputs": "outputs_50",
    "random_cut_bounds": "random",
}


def earnings(draw: Draw) -> Iterator[Figure]:
    by_name = {row.name: row for row in [*CASES, _BEYOND_CACHE]}
    for path in fast_paths.FLAGS:
        row, on, off = by_name[ROWS[path]], [], []
        table = load(row.data, draw)
        run = partial(fit, make_estimator(OURS, row, table.X), table)
        while len(on) < 2 or sum(on) + sum(off) < 1.5:
            on.append(timeit(run, number=1))
            with fast_paths.without(path):
                off.append(timeit(run, number=1))
        yield Figure(f"`{path}`, on “{row.title}”", min(off) / min(on), "×", at_least=1.15)
