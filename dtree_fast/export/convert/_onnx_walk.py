"""The ONNX loop that takes all rows through a table of steps together.

ONNX's TreeEnsemble operators have no surrogates, blends or multiway splits, and onnxruntime has
had faults with their sets of levels. Plain operators give the same answers in any runtime.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ._onnx_graph import Graph, value_info
from ._onnx_steps import NONE, Steps


class Walkers(NamedTuple):
    """Tensors with an entry for each row in each tree, tree by tree, and then one for each fork."""

    steps: str
    rows: str
    shares: str  # Empty unless the tree blends.


def walk(graph: Graph, table: Steps, tested: list[int], cells: str, n_rows: str) -> Walkers:
    """Where each row ends. `cells` has the `tested` columns end to end."""
    steps, blends = table.steps, bool((table.steps["fork"] != NONE).any())
    shape = graph.op("Concat", [len(table.roots)], n_rows, axis=0)
    rows = graph.op("Range", 0, graph.op("Squeeze", n_rows), 1)
    rows, roots = (
        graph.op("Reshape", graph.op("Expand", part, shape), [-1])
        for part in (rows, table.roots.astype(np.int64)[:, None])
    )
    shares = graph.op("Expand", 1.0, graph.op("Shape", rows)) if blends else ""
    if not tested:
        return Walkers(roots, rows, shares)
    places = graph.indices(np.searchsorted(tested, steps["feature"]))
    thresholds = graph.constant(steps["threshold"])
    sides = steps["if_missing"], steps["if_low"], steps["if_high"]
    targets = graph.indices(np.column_stack(sides).ravel())

    body = Graph(graph.names)
    turn, goes_on, at, row, share = (next(graph.names) for _ in range(5))
    row = row if blends else rows
    value = body.take(cells, body.op("Add", body.op("Mul", body.take(places, at), n_rows), row))
    threshold = body.take(thresholds, at)
    # NaN fails both comparisons, and so takes the first of the three targets.
    is_low = body.cast(body.op("LessOrEqual", value, threshold), np.int64)
    is_high = body.cast(body.op("Greater", value, threshold), np.int64)
    side = body.op("Add", is_low, body.op("Add", is_high, is_high))
    after = body.take(targets, body.op("Add", body.op("Mul", at, 3), side))
    if len(table.levels):
        after = _by_level(body, table, at, value, after)
    moves = body.op(
        "ReduceMax", body.cast(body.op("Not", body.op("Equal", after, at)), np.int32), keepdims=0
    )
    moved = body.op("Greater", moves, np.int32(0))

    starts, before, carried = [roots], [at], [after]
    if blends:
        starts, before = [roots, rows, shares], [at, row, share]
        share = body.op("Mul", share, body.take(graph.constant(steps["scale"]), at))
        fork = body.take(graph.indices(steps["fork"]), at)
        forks = body.op("Greater", fork, NONE)
        carried = [
            body.op("Concat", kept, body.op("Compress", copied, forks), axis=0)
            for kept, copied in ((after, fork), (row, row), (share, share))
        ]
    inputs, outputs = (
        [value_info(*pair, [None]) for pair in zip(names, ("i8", "i8", "f8"), strict=False)]
        for names in (before, carried)
    )
    inputs = [value_info(turn, np.int64, []), value_info(goes_on, bool, []), *inputs]
    ends = graph.loop(body.finish("step", inputs, [value_info(moved, bool, []), *outputs]), *starts)
    return Walkers(*ends) if blends else Walkers(ends[0], rows, shares)


def _by_level(body: Graph, table: Steps, at: str, value: str, otherwise: str) -> str:
    """The step that a split lists for the cell's level, or else `otherwise`."""
    levels = table.levels
    no_code = int(levels["code"].max()) + 1
    is_code = body.op(
        "And", body.op("Greater", value, -1.0), body.op("Less", value, float(no_code))
    )
    code = body.cast(body.op("Where", is_code, value, float(no_code)), np.int64)
    key = body.op("Add", body.op("Mul", at, no_code + 1), code)
    keys = levels["step"].astype(np.int64) * (no_code + 1) + levels["code"]
    listed = body.look_up(key, keys, levels["next"], NONE)
    return body.op("Where", body.op("Greater", listed, NONE), listed, otherwise)
