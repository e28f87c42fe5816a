from contextlib import AbstractContextManager

FLAGS: dict[str, int]

def without(*names: str) -> AbstractContextManager[None]: ...
