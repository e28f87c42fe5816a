from typing import TypeAlias

Cut: TypeAlias = tuple[int, bytes]
