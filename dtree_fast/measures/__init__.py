"""The numbers behind a split: entropy, gain, gain ratio and the Gini index."""

from ._information import (
    conditional_entropy,
    entropy,
    gain_ratio,
    gini,
    gini_index,
    information_gain,
    joint_entropy,
    split_information,
)
from ._splits import SplitTable, node_split_table, split_table

__all__ = [
    "SplitTable",
    "conditional_entropy",
    "entropy",
    "gain_ratio",
    "gini",
    "gini_index",
    "information_gain",
    "joint_entropy",
    "node_split_table",
    "split_information",
    "split_table",
]
