"""Read, explain and ship a fitted tree."""

from ..saving import load, save
from .attribution import Contributions, contributions
from .convert import to_onnx, to_sklearn
from .dot import export_graphviz
from .explanation import Explanation, Explanations, Reason, explain
from .picture.drawing import Drawing, draw
from .report import LeafReport, leaf_report
from .rules import Condition, Rule, Rules, export_rules
from .sql import export_sql
from .text import export_text

__all__ = [
    "Condition",
    "Contributions",
    "Drawing",
    "Explanation",
    "Explanations",
    "LeafReport",
    "Reason",
    "Rule",
    "Rules",
    "contributions",
    "draw",
    "explain",
    "export_graphviz",
    "export_rules",
    "export_sql",
    "export_text",
    "leaf_report",
    "load",
    "save",
    "to_onnx",
    "to_sklearn",
]
