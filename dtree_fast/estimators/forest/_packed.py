"""A forest's trees as it holds them."""

from __future__ import annotations

from typing import Any

from ..._data.schema import Schema
from ...tree import Tree

Packed = Tree


def pack(tree: Tree) -> Packed:
    return tree


def unpack(packed: Packed, schema: Schema) -> Tree:
    return packed


def stored(packed: Packed) -> Any:
    return packed


def restored(parts: Any, schema: Schema) -> Tree:
    return parts
