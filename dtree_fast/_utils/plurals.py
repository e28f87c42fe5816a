"""A count with its noun, for messages and captions."""


def counted(count: float, one: str, many: str | None = None) -> str:
    """Such as "1 row", "1,000 rows" or, since C4.5 divides rows, "2.5 rows"."""
    text = f"{count:,.0f}" if count >= 1000 else f"{round(count, 1) or count:.4g}"
    return f"{text} {one if text == '1' else many or one + 's'}"
