"""The progress bar of long explanations."""

from __future__ import annotations

from ..._utils.progress import Progress


class ExplainingProgress(Progress):
    """The bar of a fit, under another title."""

    def advance(self, share_of_tree: float) -> None:
        super().advance(share_of_tree)
        if self._bar is not None and "Fitting" in self._bar.bar_format:
            self._bar.bar_format = self._bar.bar_format.replace("Fitting", "Explaining")
            self._bar.refresh()
