from typing import TypeAlias

from ..split.splitter import Splitter

Buffers: TypeAlias = tuple[bytes, bytes, bytes, bytes]

class Grower:
    forced_paths: list[tuple[int, ...]]
    def __init__(self, splitter: Splitter) -> None: ...
