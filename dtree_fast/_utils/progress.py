"""The progress bar of long jobs."""

from __future__ import annotations

import sys
from threading import Lock
from time import monotonic
from typing import Any, Self

_PATIENCE_SECONDS = 2.0


class Progress:
    """Progress from 0 to 1, which threads may report together, and a way to stop them all."""

    def __init__(self, verbose: bool | None = False, title: str = "Fitting") -> None:
        self.n_trees = 1  # How many trees make up the whole job.
        self._verbose, self._title = verbose, title
        self._started = monotonic()
        self._done = 0.0
        self._bar: Any = None
        self._lock = Lock()
        self._is_cancelled = False

    def __enter__(self) -> Self:
        self.advance(0.0)
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if self._bar is not None:
            if error_type is None:
                self._bar.update(1 - self._bar.n)
            self._bar.close()

    def cancel(self) -> None:
        """Make every later `advance` raise, which ends the threads that share this job."""
        self._is_cancelled = True

    def advance(self, share_of_tree: float) -> None:
        if self._is_cancelled:
            raise InterruptedError("The fit was cancelled.")
        with self._lock:
            self._done = min(1.0, self._done + share_of_tree / self.n_trees)
            if self._bar is None and self._is_due():
                from tqdm.auto import tqdm  # Slow to import, and most fits never need it.

                layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
                self._bar = tqdm(total=1.0, desc=self._title, initial=self._done, bar_format=layout)
            if self._bar is not None:
                self._bar.update(self._done - self._bar.n)

    def _is_due(self) -> bool:
        if self._verbose is not None:
            return bool(self._verbose)
        if monotonic() - self._started < _PATIENCE_SECONDS:
            return False
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
