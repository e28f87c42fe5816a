"""The tree as an indented outline."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from typing import Any

from .. import _parameters as allow
from ..tree import Tree
from ._digits import fixed
from ._splits import Branch
from ._wording import OPTIONAL_COUNT, Wording, check_arguments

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
        pads=True,
        max_depth=limit,
        show_missing=show_missing,
    )
    tree, step, tip = words.tree, "|" + " " * spacing, "|" + "-" * spacing + " "
    if tree.node_count == 1:
        return f"{tip}{_answer(words, 0, decimals, show_weights)}\n"
    lines, heights = [], _heights(tree) if tree.max_depth > limit else []
    for depth, branch in words.splits.walk(limit):
        node, indent = branch.node, step * (depth - 1)
        if branch.stops and not words.shows_missing(branch.clause.region.feature):
            continue
        lines.append(f"{indent}{tip}{_condition(words, branch)}\n")
        if branch.stops or tree.is_leaf[node]:
            lines.append(f"{indent}{step}{tip}{_answer(words, node, decimals, show_weights)}\n")
        elif depth == limit:
            lines.append(f"{indent}{step}{tip}truncated branch of depth {heights[node]}\n")
    return "".join(lines)


def _condition(words: Wording, branch: Branch) -> str:
    clause = branch.clause
    name = words.name(clause.region.feature)
    if branch.stops:
        return f"{name} is anything else"
    before, after = words.parts(clause.region)
    if after.startswith("> "):  # It lines up with the "<=" of the other branch.
        after = "> " + after[1:]
    text = f"{before}{name} {after}"
    if gap := words.gap(clause):
        return f"{text} or {gap}"
    if clause.detours and words.shows_missing(clause.region.feature):
        return f"{text}  [if missing: {words.detour(clause.detours[0])}]"
    return text


def _answer(words: Wording, node: int, decimals: int | None, show_weights: bool) -> str:
    def row(values: Iterable[float]) -> str:
        return (
            f"[{', '.join([repr(v) if decimals is None else fixed(v, decimals) for v in values])}]"
        )

    if not words.tree.is_classifier:
        return f"value: {row([amount for amount, _ in words.amounts(node)])}"
    classes = words.classes_at(node)
    text = f"class: {classes[0]}" if len(classes) == 1 else f"class: [{', '.join(classes)}]"
    return f"weights: {' '.join(map(row, words.weights(node)))} {text}" if show_weights else text


def _heights(tree: Tree) -> list[int]:
    """The levels of nodes in each subtree, its root included."""
    heights, parents = [1] * tree.node_count, tree.parent.tolist()
    for node in range(tree.node_count - 1, 0, -1):
        if heights[node] >= heights[parents[node]]:
            heights[parents[node]] = heights[node] + 1
    return heights
