from typing import Any

from ..data.dataset import Dataset

class Splitter:
    def __init__(
        self,
        dataset: Dataset,
        keeps_sorted: bool,
        min_bucket_rows: int,
        progress: Any,
        pool: Any = None,
    ) -> None: ...
