from typing import Any

from ..data.dataset import Dataset

class Splitter:
    def __init__(
        self,
        dataset: Dataset,
        keeps_sorted: bool,
        may_use_buckets: bool,
        progress: Any,
        pool: Any = None,
    ) -> None: ...
