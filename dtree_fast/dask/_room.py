"""Room in a worker's memory for tasks that handle whole columns.

Dask spills stored results when they alone fill 60% of a worker. It counts neither the
interpreter nor a task's scratch space, so a task that starts on a full worker can get it killed.
"""

from __future__ import annotations

from typing import Any

from distributed import WorkerPlugin
from distributed.spill import SpillBuffer

_SAFE_SHARE = 0.7  # Of the memory limit. Dask pauses a worker at 0.8.


class EarlySpilling(WorkerPlugin):
    """While registered, has each worker spill early enough to leave `task_bytes` a thread free.

    It always lets `least_bytes` stay in memory, so that a result can be read in parts.
    """

    def __init__(self, task_bytes: int, least_bytes: int) -> None:
        self.task_bytes, self.least_bytes = task_bytes, least_bytes
        self.usual_bytes: float | None = None

    def setup(self, worker: Any) -> None:
        limit, stored = worker.memory_manager.memory_limit, worker.data
        if not limit or not isinstance(stored, SpillBuffer):
            return
        unmanaged = worker.monitor.get_process_memory() - stored.fast.total_weight
        room = _SAFE_SHARE * limit - unmanaged - self.task_bytes * worker.state.nthreads
        self.usual_bytes = stored.fast.n
        stored.fast.n = min(self.usual_bytes, max(room, self.least_bytes))

    def teardown(self, worker: Any) -> None:
        if self.usual_bytes is not None:
            worker.data.fast.n = self.usual_bytes
