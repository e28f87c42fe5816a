"""Room in a worker's memory for tasks that handle whole columns.

Dask spills stored results when they alone fill 60% of a worker. It counts neither the
interpreter nor a task's scratch space, so a task that starts on a full worker can get it killed.
Dask reads its own setting only as a worker starts. The store is a `zict.Buffer`, though, whose
threshold `n` is documented as open to change.
"""

from __future__ import annotations

from math import inf
from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin
from distributed.spill import SpillBuffer

_SAFE_SHARE = 0.7  # Of the memory limit. Dask pauses a worker at 0.8.


class EarlySpilling(WorkerPlugin):
    """While registered, has each worker spill early enough to leave `task_bytes` a thread free.

    It always lets `least_bytes` stay in memory, so that a result can be read in parts.
    """

    def __init__(self, task_bytes: int, least_bytes: int) -> None:
        self.task_bytes, self.least_bytes = task_bytes, least_bytes
        self.usual_bytes: float | None = None
        self.wanted_bytes = inf

    def setup(self, worker: Any) -> None:
        limit, stored = worker.memory_manager.memory_limit, worker.data
        if not limit or not isinstance(stored, SpillBuffer):
            return
        unmanaged = worker.monitor.get_process_memory() - stored.fast.total_weight
        room = _SAFE_SHARE * limit - unmanaged - self.task_bytes * worker.state.nthreads
        others = self._others(worker)
        self.usual_bytes = others[0].usual_bytes if others else stored.n
        self.wanted_bytes = max(room, self.least_bytes)
        stored.n = min(stored.n, self.wanted_bytes)

    def teardown(self, worker: Any) -> None:
        if self.usual_bytes is not None:
            wanted = [other.wanted_bytes for other in self._others(worker)]
            worker.data.n = min([self.usual_bytes, *wanted])

    def _others(self, worker: Any) -> list[EarlySpilling]:
        """Those of other fits on the same worker, which may end in any order."""
        return [p for p in worker.plugins.values() if type(p) is type(self) and p is not self]


class Cleanup(SchedulerPlugin):
    """Removes the worker plugin of the same name, and itself, if their client is lost."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
