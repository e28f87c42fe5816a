from typing import Any

from .cuts import Cut
from .nodes import Node, Nodes

class Subtree:
    node: Node
    cut: Cut | None
    left: Subtree
    right: Subtree
    cost: float
    n_leaves: int
    def with_children(self, left: Subtree, right: Subtree) -> Subtree: ...

class Trials(Nodes):
    def grow(
        self, node: Node, n_leaves: int, cut: Cut | None = None, guide: Any = None
    ) -> Subtree: ...
    def best_cuts(self, node: Node, count: int) -> list[Cut]: ...
    def median_cut(self, node: Node, feature: int) -> Cut: ...
    def refitted_cut(self, tree: Subtree) -> Cut | None: ...
