"""Exact, fast decision trees: CART, ID3 and C4.5."""

from . import measures, pruning
from ._version import __version__
from .estimators import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from .export import (
    draw,
    explain,
    export_graphviz,
    export_rules,
    export_sql,
    export_text,
    load,
    save,
    to_sklearn,
)
from .tree import Tree

__all__ = [
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ID3Classifier",
    "Tree",
    "__version__",
    "draw",
    "explain",
    "export_graphviz",
    "export_rules",
    "export_sql",
    "export_text",
    "load",
    "measures",
    "pruning",
    "save",
    "to_sklearn",
]
