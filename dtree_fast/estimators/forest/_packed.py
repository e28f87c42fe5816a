"""A forest's trees as it holds and stores them. `_core/tree/packed.pxd` describes the form."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.tree.check import check_links
from ..._core.tree.packed import PackedTree, unpack_records
from ..._data.schema import Schema
from ..._tree.extras import Extras
from ..._tree.records import DTYPES, Records
from ..._tree.storage import join_extras, split_extras
from ..._tree.validation import check_extras
from ...tree import Tree, trusted_tree
from .._state import check_tree

_STEP = np.dtype([("test", "u8"), ("column", "u4"), ("to_children", "u4")])
# Steps, answers, and the remainder of its records.
_PARTS: tuple[np.dtype[Any], ...] = _STEP, np.dtype("f8"), np.dtype("u1")


def _arrays(packed: PackedTree) -> list[NDArray[Any]]:
    return list(map(np.frombuffer, packed.parts(), _PARTS))


def _tree(
    counts: Sequence[int], arrays: list[NDArray[Any]], extras: Extras, schema: Schema
) -> Tree:
    records = Records(*map(np.zeros, counts, DTYPES))
    is_classifier = schema.classes is not None
    tree = trusted_tree(records, schema.n_features, schema.n_classes, is_classifier, extras)
    if not unpack_records(tree, *arrays):
        raise ValueError("The tree is not valid: its packed bytes do not fit together.")
    return tree


def unpack(packed: PackedTree, schema: Schema) -> Tree:
    return _tree(packed.counts, _arrays(packed), packed.extras, schema)


def stored(packed: PackedTree) -> list[Any]:
    """A tree's counts of records, the sizes of its extras, and arrays of little-endian bytes."""
    buffers, sizes = join_extras(_arrays(packed), packed.extras)
    return [list(packed.counts), sizes, buffers]


def restored(parts: Any, schema: Schema) -> PackedTree:
    """The reverse of `stored`. Only a tree that has been unpacked and checked is packed again."""
    counts, sizes, buffers = parts
    buffers, extras = split_extras(buffers, sizes)
    arrays = [
        np.frombuffer(buffer, dtype.newbyteorder("<")).astype(dtype)
        for buffer, dtype in zip(buffers, _PARTS, strict=True)
    ]
    # Each record takes at least a bit, so a small file cannot ask for much memory.
    most = min(8 * sum(array.nbytes for array in arrays), 2**31 - 1)
    if len(counts) != len(DTYPES) or not 0 < len(arrays[0]) == counts[0] or max(counts) > most:
        raise ValueError("The tree is not valid: its counts of records do not fit its bytes.")
    tree = _tree(counts, arrays, extras, schema)
    check_links(tree, is_tidy=True)
    check_extras(tree)
    check_tree(tree, schema)
    return PackedTree(tree)
