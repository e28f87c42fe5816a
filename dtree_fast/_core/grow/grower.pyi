from typing import TypeAlias

from ..split.splitter import Splitter

Buffers: TypeAlias = tuple[bytes, bytes, bytes, bytes]

class Grower:
    def __init__(self, splitter: Splitter) -> None: ...
