"""The largest input that the library takes."""

MAX_ROWS = 2**30
MAX_COLUMNS = 2**26
MAX_LEVELS = 2**24  # Every code is then exact in float32.
MAX_CLASSES = 2**24  # Over all outputs.


def check_limit(subject: str, count: int, things: str, limit: int) -> None:
    if count > limit:
        raise ValueError(f"{subject} has {count:,} {things}, and the limit is {limit:,}.")
