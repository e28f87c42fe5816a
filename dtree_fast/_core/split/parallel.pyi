from typing import Any

from ..data.job import Job

class Hand:
    def __init__(self, job: Job, progress: Any, team: Any = None) -> None: ...
