"""The leaf report: each leaf on new rows, beside its training figures."""

from ._report import LeafReport, leaf_report

__all__ = ["LeafReport", "leaf_report"]
