"""The tree as an indented outline."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import inf
from typing import Any

from .. import _parameters as allow
from ..tree import Tree
from ._arguments import OPTIONAL_COUNT, check_arguments
from ._digits import fixed
from ._splits import Clause
from ._wording import Wording

_ALLOWED = {
    "max_depth": OPTIONAL_COUNT,
    "spacing": [allow.whole_number(1)],
    "decimals": OPTIONAL_COUNT,
}


def export_text(
    decision_tree: Any,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int | None = 2,
    show_weights: bool = False,
    show_missing: bool | None = None,
) -> str:
    """Write a tree as an indented outline, in scikit-learn's layout.

    Parameters
    ----------
    decision_tree : fitted dtree_fast estimator
    feature_names, class_names : list of str, optional
        Names to use in place of the training data's. Classes are in the order of `classes_`.
    max_depth : int or None, default=10
        Deeper branches are summed up in one line. None writes them all.
    spacing : int, default=3
        The width of one level of indentation.
    decimals : int or None, default=2
        The least number of decimals. A threshold gets more where it needs them to divide the
        training rows rightly and to differ from the others. None does not round.
    show_weights : bool, default=False
        Whether leaves list the weight of each class.
    show_missing : bool or None, default=None
        Whether to say where missing values go. None does so for columns that had some in fit.

    Returns
    -------
    str

    Examples
    --------
    >>> from dtree_fast import DecisionTreeClassifier, export_text
    >>> model = DecisionTreeClassifier().fit([["red"], ["green"]], ["stop", "go"])
    >>> "feature_0 = red" in export_text(model)
    True
    """
    check_arguments("export_text", locals(), _ALLOWED)
    limit = inf if max_depth is None else max_depth + 1
    words = Wording(
        decision_tree,
        feature_names,
        class_names,
        decimals=decimals,
        zeros="all",
        max_depth=limit,
        show_missing=show_missing,
    )
    tree, step, tip = words.tree, "|" + " " * spacing, "|" + "-" * spacing + " "
    answer = _answerer(words, decimals, show_weights)
    if tree.node_count == 1:
        return f"{tip}{answer(0)}\n"
    lines, heights = [], _heights(tree) if tree.max_depth > limit else []
    is_leaf = tree.is_leaf.item
    for depth, (parent, node, clause) in words.splits.walk(limit):
        indent, feature = step * (depth - 1), clause.region.feature
        if node == parent:
            if not words.shows_missing(feature):
                continue
            before, after = "", "is anything else"
        else:
            before, after = words.parts(clause.region, parent)
            if after[:2] == "> ":  # It lines up with the "<=" of the other branch.
                after = "> " + after[1:]
            if words.shows_missing(feature):
                after += _about_missing(words, clause)
        lines.append(f"{indent}{tip}{before}{words.name(feature)} {after}\n")
        if node == parent or is_leaf(node):
            lines.append(f"{indent}{step}{tip}{answer(node)}\n")
        elif depth == limit:
            lines.append(f"{indent}{step}{tip}truncated branch of depth {heights[node]}\n")
    return "".join(lines)


def _about_missing(words: Wording, clause: Clause) -> str:
    if clause.detours:
        return f"  [if missing: {words.detour(clause.detours[0])}]"
    return f" or {gap}" if (gap := words.gap(clause)) else ""


def _answerer(words: Wording, decimals: int | None, show_weights: bool) -> Callable[[int], str]:
    """A function from a node to the text of its answer."""
    tree = words.tree

    def row(values: list[float]) -> str:
        return (
            f"[{', '.join([repr(v) if decimals is None else fixed(v, decimals) for v in values])}]"
        )

    def classes(node: int) -> str:
        if is_single:
            return f"class: {words.class_names[0][tree.majority.item(node)]}"
        return f"class: [{', '.join(words.classes_at(node))}]"

    if not tree.is_classifier:
        values = tree.value[:, :, 0]
        return lambda node: f"value: {row(values[node].tolist())}"
    is_single = tree.n_outputs == 1
    if show_weights:
        return lambda node: f"weights: {' '.join(map(row, words.weights(node)))} {classes(node)}"
    return classes


def _heights(tree: Tree) -> list[int]:
    """The levels of nodes in each subtree, its root included."""
    heights, parents = [1] * tree.node_count, tree.parent.tolist()
    for node in range(tree.node_count - 1, 0, -1):
        if heights[node] >= heights[parents[node]]:
            heights[parents[node]] = heights[node] + 1
    return heights
