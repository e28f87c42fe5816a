"""Cuts that need no statistics."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.prune.collapse import cheapest
from .._utils.plurals import counted
from ..tree import Tree


def merge_same_class(tree: Tree) -> Tree:
    """The tree without the subtrees in which every node predicts the same class."""
    parent = tree.parent[1:]
    differs = (tree.majority[1:] != tree.majority[parent]).any(axis=1)
    # A subtree that holds no change of class costs nothing, and so is no better than a leaf.
    changes = np.bincount(parent, differs, tree.node_count).astype(float)
    as_leaf = np.where(tree.is_leaf, 0.0, np.inf)
    return tree.cut((cheapest(tree, as_leaf, changes, 0.0)[0] == 0) & ~tree.is_forced)[0]


def make_leaves(tree: Tree, nodes: Any) -> Tree:
    """The tree in which the nodes, given by index or by a mask, are leaves."""
    chosen = np.atleast_1d(list(nodes) if isinstance(nodes, (set, frozenset)) else nodes)
    if chosen.dtype == bool and chosen.shape == (tree.node_count,):
        return tree.cut(chosen)[0]
    if chosen.size and (chosen.dtype.kind not in "iu" or chosen.ndim > 1):
        raise ValueError(
            f"nodes must be node indices, or a mask of {counted(tree.node_count, 'boolean')}. "
            f"Got {nodes!r}."
        )
    if len(unknown := chosen[(chosen < 0) | (chosen >= tree.node_count)]):
        raise ValueError(
            f"The tree has no node {unknown[0]}. Its nodes are 0 to {tree.node_count - 1}."
        )
    return tree.cut(np.isin(np.arange(tree.node_count), chosen))[0]
