"""Read, explain and ship a fitted tree."""

from .dot import export_graphviz
from .drawing import Drawing, draw
from .explanation import Explanation, Explanations, Reason, explain
from .rules import Condition, Rule, Rules, export_rules
from .saved import load, save
from .sql import export_sql
from .text import export_text
from .to_sklearn import to_sklearn

__all__ = [
    "Condition",
    "Drawing",
    "Explanation",
    "Explanations",
    "Reason",
    "Rule",
    "Rules",
    "draw",
    "explain",
    "export_graphviz",
    "export_rules",
    "export_sql",
    "export_text",
    "load",
    "save",
    "to_sklearn",
]
