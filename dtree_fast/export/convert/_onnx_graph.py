"""A small builder of ONNX graphs, in which a value is known by its name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"


def value_info(name: str, dtype: Any, shape: list[Any], note: str = "") -> Any:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape, note
    )


class Graph:
    """The nodes and constants of a graph. `names` gives names that are not yet in use."""

    def __init__(self, names: Iterator[str]) -> None:
        self.names = names
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, value: Any, dtype: Any = None) -> str:
        name = next(self.names)
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def indices(self, value: Any) -> str:
        """A constant of int64 that takes half the room in the file."""
        return self.cast(self.constant(value, np.int32), np.int64)

    def op(self, kind: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        """Add an operator. An input that is not a name becomes a constant."""
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        output = output or next(self.names)
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def cast(self, value: str, dtype: Any) -> str:
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def take(self, table: str, indices: str) -> str:
        """`table[indices]` in one dimension, for which Gather is much slower."""
        return self.op("GatherElements", table, indices)

    def look_up(self, value: str, keys: Any, found: Any, default: int) -> str:
        """For each cell, the integer in `found` at its place among `keys`, or else `default`."""
        return self.op(
            "LabelEncoder",
            value,
            domain=ML_DOMAIN,
            keys_tensor=numpy_helper.from_array(keys),
            values_tensor=numpy_helper.from_array(np.asarray(found, np.int64)),
            default_tensor=numpy_helper.from_array(np.array([default], np.int64)),
        )

    def loop(self, body: Any, *starts: str) -> list[str]:
        """Run a graph until it says to stop, and return the last values that it carries."""
        outputs = [next(self.names) for _ in starts]
        inputs = ["", self.constant(True), *starts]
        self.nodes.append(helper.make_node("Loop", inputs, outputs, body=body))
        return outputs

    def finish(self, name: str, inputs: list[Any], outputs: list[Any]) -> Any:
        return helper.make_graph(self.nodes, name, inputs, outputs, self.constants)
