"""An ONNX model from its parts: the inputs, the walk through the trees, and the outputs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, helper

from ..._data.schema import Schema
from ..._version import __version__
from ...tree import BLEND_TIE, Tree
from ._onnx_graph import ML_DOMAIN, Graph, value_info
from ._onnx_inputs import encoded, input_of
from ._onnx_steps import NONE, Steps, steps_of
from ._onnx_walk import Walkers, walk

_OPSETS, _IR_VERSION = {"": 18, ML_DOMAIN: 4}, 9  # The first that can look up a double.
_MAX_BYTES = 2**31  # Of a protocol buffer.


def build_model(trees: Sequence[Tree], schema: Schema, missing_text: str) -> ModelProto:
    _check_size(trees, int(schema.n_classes.sum()))
    table = steps_of(trees)
    tested = sorted(set(table.steps["feature"].tolist()) - {NONE})
    # A tree of one leaf tests nothing, but needs an input to count the rows.
    names = {j: _input_name(schema, j) for j in tested or [0]}
    prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in names.values()))
    graph = Graph(f"{prefix}{number}" for number in count())
    inputs = [input_of(schema.columns[j], name, missing_text) for j, name in names.items()]
    columns = {j: encoded(graph, schema.columns[j], names[j], missing_text) for j in tested}

    # Stacking the columns fails if their lengths differ, which would otherwise mix up the rows.
    lined_up = [graph.op("Unsqueeze", cells, [0]) for cells in columns.values()]
    counted = graph.op("Concat", *lined_up, axis=0) if tested else names[0]
    n_rows = graph.op("Shape", counted, start=-1)
    cells = graph.op("Reshape", counted, [-1]) if tested else ""
    walkers = walk(graph, table, tested, cells, n_rows)
    answers, classes = _answers(graph, table, schema, walkers, n_rows)

    if schema.classes is None:
        outputs = [_output(graph, "prediction", answers, np.float64, len(schema.n_classes))]
    else:
        labels = _labels(schema.classes)
        starts = np.cumsum(schema.n_classes, dtype=np.int64) - schema.n_classes
        label = graph.op("Gather", labels, graph.op("Add", classes, starts))
        outputs = [
            _output(graph, "label", label, labels.dtype, len(schema.classes)),
            value_info(
                graph.op("Identity", answers, output="probabilities"), "f8", ["rows", len(labels)]
            ),
        ]
    return helper.make_model(
        graph.finish("dtree_fast", inputs, outputs),
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="dtree_fast",
        producer_version=__version__,
    )


def _check_size(trees: Sequence[Tree], n_slots: int) -> None:
    # What the graph stores for each step, answer and listed level, with a little to spare.
    size = sum(
        (32 + 16 * tree.blends) * (tree.node_count + len(tree.splits) * (1 + 2 * tree.blends))
        + 8 * (n_slots + 1) * (tree.node_count if tree.n_children.max() > 2 else tree.n_leaves)
        + 16 * len(tree.branches)
        for tree in trees
    )
    if size >= _MAX_BYTES:
        raise ValueError(
            f"An ONNX model holds at most 2 GB, and this one needs about {size / 2**30:.1f} GB. "
            "Fit fewer or smaller trees, for example with min_samples_leaf."
        )


def _input_name(schema: Schema, index: int) -> str:
    name = f"feature_{index}" if schema.feature_names is None else schema.feature_names[index]
    taken = ["prediction"] if schema.classes is None else ["label", "probabilities"]
    if not name or name in taken:
        cause = "an output has that name" if name else "an input needs a name"
        raise ValueError(
            f"ONNX cannot express the column {name!r}, because {cause}. Rename it and fit again."
        )
    return name


def _answers(
    graph: Graph, table: Steps, schema: Schema, walkers: Walkers, n_rows: str
) -> tuple[str, str]:
    """Each row's probabilities or predictions, and for a classifier its class in each output."""
    n_trees, n_slots = len(table.roots), table.answers.shape[1]
    ends = graph.take(graph.indices(table.steps["answer"]), walkers.steps)
    answers = graph.op("Gather", table.answers, ends)
    if n_trees > 1:
        # A running sum adds the trees in order, as predict does, so that ties fall the same way.
        shape = graph.op("Concat", [n_trees], n_rows, [n_slots], axis=0)
        sums = graph.op("CumSum", graph.op("Reshape", answers, shape, allowzero=1), 0)
        answers = graph.op("Div", graph.op("Gather", sums, n_trees - 1), float(n_trees))
    elif walkers.shares:
        answers = _blended(graph, answers, walkers, graph.op("Concat", n_rows, [n_slots], axis=0))
    if schema.classes is None:
        return answers, ""
    if n_trees > 1:
        return answers, _most_probable(graph, answers, schema)
    own = graph.op("Gather", graph.indices(table.classes), graph.op("Slice", ends, [0], n_rows))
    if not walkers.shares:
        return answers, own
    is_blended = graph.op("Less", graph.op("Slice", walkers.shares, [0], n_rows), 1.0)
    is_blended = graph.op("Unsqueeze", is_blended, [1])
    return answers, graph.op("Where", is_blended, _most_probable(graph, answers, schema), own)


def _blended(graph: Graph, answers: str, walkers: Walkers, shape: str) -> str:
    """The sum over each row's ends, with near ties made exact as in `Tree.answer_rows`."""
    parts = graph.op("Mul", answers, graph.op("Unsqueeze", walkers.shares, [1]))
    rows = graph.op("Expand", graph.op("Unsqueeze", walkers.rows, [1]), graph.op("Shape", parts))
    sums = graph.op("ScatterElements", graph.op("Expand", 0.0, shape), rows, parts, reduction="add")
    best = graph.op("ReduceMax", sums, [1])
    is_tied = graph.op("GreaterOrEqual", sums, graph.op("Sub", best, BLEND_TIE))
    return graph.op("Where", is_tied, best, sums)


def _most_probable(graph: Graph, probabilities: str, schema: Schema) -> str:
    spans = pairwise([0, *np.cumsum(schema.n_classes).tolist()])
    parts = (graph.op("Slice", probabilities, [start], [end], [1]) for start, end in spans)
    return graph.op("Concat", *(graph.op("ArgMax", part, axis=1) for part in parts), axis=1)


def _labels(classes: tuple[NDArray[Any], ...]) -> NDArray[Any]:
    """The labels of all outputs, end to end, in a type that ONNX has."""
    labels = [label for of_output in classes for label in of_output.tolist()]
    types = set(map(type, labels))
    is_time = any(of_output.dtype.kind in "Mm" for of_output in classes)
    fits = types != {int} or -(2**63) <= min(labels) <= max(labels) < 2**63
    dtype = {str: "O", bool: "?", int: "i8", float: "f8"}.get(types.pop())
    if dtype is None or types or is_time or not fits:
        raise ValueError(
            f"ONNX cannot express class labels such as {classes[-1][-1]!r}. They must be all text, "
            "all booleans, all floats or all 64-bit integers. Convert y to text and fit again."
        )
    return np.array(labels, dtype)


def _output(graph: Graph, name: str, value: str, dtype: Any, n_outputs: int) -> Any:
    """An output of shape (rows, outputs), or (rows,) if there is one."""
    if n_outputs == 1:
        return value_info(graph.op("Reshape", value, [-1], output=name), dtype, ["rows"])
    return value_info(graph.op("Identity", value, output=name), dtype, ["rows", n_outputs])
