"""A thread pool for the length of one call. One that lived longer would hang after `fork`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Self, TypeVar

from joblib import cpu_count

from .progress import Progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# A signal that another thread receives does not end a wait, so Ctrl-C is noticed only between them.
_WAIT_SECONDS = 0.1


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. -1 is one for each core, -2 one fewer, and so on."""
    # joblib's effective_n_jobs counts the workers of its backend, which these threads do not use.
    if n_jobs is None:
        return 1
    return int(n_jobs) if n_jobs > 0 else max(cpu_count() + 1 + int(n_jobs), 1)


class ThreadPool:
    """Runs calls side by side, or inline with one thread. An error or Ctrl-C stops them all."""

    def __init__(self, size: int, progress: Progress) -> None:
        self.size = size
        self._progress = progress
        self._pool = ThreadPoolExecutor(size) if size > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
        if self._pool is None:
            return [function(item) for item in items]
        futures = []
        try:
            for item in items:
                futures.append(self._pool.submit(function, item))
            pending = set(futures)
            while pending:
                done, pending = wait(pending, _WAIT_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        except BaseException:
            # The caller may free what the tasks use, so none may be running when it goes on.
            self._progress.cancel()
            self._pool.shutdown(cancel_futures=True)
            raise
        return [future.result() for future in futures]
