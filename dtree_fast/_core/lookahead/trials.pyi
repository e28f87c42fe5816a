from typing import Any

from .cuts import BinSplit
from .nodes import TrialNode, TrialNodes

class Subtree:
    node: TrialNode
    split: BinSplit | None
    left: Subtree
    right: Subtree
    cost: float
    rounded_cost: float
    n_leaves: int
    def with_children(self, left: Subtree, right: Subtree) -> Subtree: ...

class Trials(TrialNodes):
    def grow(
        self, node: TrialNode, n_leaves: int, split: BinSplit | None = None, guide: Any = None
    ) -> Subtree: ...
    def best_splits(self, node: TrialNode, count: int) -> list[BinSplit]: ...
    def median_split(self, node: TrialNode, feature: int) -> BinSplit: ...
    def refitted_split(self, tree: Subtree) -> BinSplit | None: ...
