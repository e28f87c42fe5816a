from typing import Any

class Job:
    def __init__(self, rules: Any, rows: Any, columns: Any) -> None: ...
