"""Pipelines that `to_sklearn` made in release 0.1.0 are pickled with this module's name."""

from .convert._encoder import SplitEncoder

__all__ = ["SplitEncoder"]
