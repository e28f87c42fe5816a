from typing import TypeAlias

BinSplit: TypeAlias = tuple[int, bytes]
