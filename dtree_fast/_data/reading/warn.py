"""Warnings that point at the user's own line."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

_held: ContextVar[list[str] | None] = ContextVar("held_warnings", default=None)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings, for a user who is in another process."""
    messages: list[str] = []
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)


def warn(message: str) -> None:
    if (held := _held.get()) is not None:
        held.append(message)
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("dtree_fast."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
