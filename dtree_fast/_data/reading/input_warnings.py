"""Warnings about text that is valid input, but probably not what the user meant."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import filterfalse, islice
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.values import loose_spelling, written
from ..schema import Column
from .cells import Cells, Levels, is_no_number, show

_MANY = 20  # Fewer distinct texts than this are taken for real categories.
_NEARLY_ALL = 0.9
_SAMPLED = 100  # Levels that are looked at to judge a column's texts.
_COMPARED = 1000  # The most levels that are searched for two spellings of one value.
_CODE_LENGTH = 3  # Text up to this long may be a code, in which case can matter.
_MANY_CODES = 5  # This many pairs of codes that differ only in case are taken to be meant.
# Digits with any decimal mark, grouping, sign, currency or percent sign.
_NUMBER = re.compile(r"[\s(+\-−$€£¥￥]*[.,]?\d[\d.,'’\s]{0,60}([eE][+-]?\d+)?[\s)%$€£¥元-]{0,4}")
_DATE = re.compile(r"\s*(\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?![\d.-])")
_SPACES_AND_STOPS = dict.fromkeys(c for c in range(128) if chr(c).isspace() or chr(c) == ".")
_OR_MEANT = "or give it a category type if that is meant."


def text_warning(cells: Cells, column: Column, where: str) -> str | None:
    """Why a column that was made nominal for holding text may not be meant so."""
    if not isinstance(cells, Levels) or cells.is_category:
        return None
    message = _many_texts_warning(cells, column.levels) if len(column.levels) >= _MANY else None
    message = message or _spelling_warning(column.levels)
    return message and f"{where} {message}"


def _many_texts_warning(cells: Levels, levels: tuple[Any, ...]) -> str | None:
    sample = levels[:: -(-len(levels) // _SAMPLED)]
    if _nearly_all(_looks_like_date, sample):
        return (
            f"holds dates as text, such as {show(next(filter(_looks_like_date, sample)))}, so it "
            "is read as categories without an order, and any new date is an unseen level. Convert "
            f"it to dates (pandas.to_datetime, or str.to_datetime in Polars), {_OR_MEANT}"
        )
    if _nearly_all(_looks_like_number, sample):
        stray = next((level for level in levels if not _looks_like_number(level)), None)
        example = next(filter(is_no_number, levels), levels[0]) if stray is None else stray
        return (
            f"is text, such as {show(example)}, though nearly all of its {len(levels):,} values "
            "look like numbers, so it is read as categories without an order. Convert it to "
            f"numbers (see na_values, decimal and thousands in pandas.read_csv), {_OR_MEANT}"
        )
    if len(levels) >= _NEARLY_ALL * np.count_nonzero(cells.codes >= 0):
        return (
            f"has a different text, such as {show(levels[0])}, in nearly every row, so a tree can "
            f"only memorise it. Drop it if it is an id, convert it if it holds dates, {_OR_MEANT}"
        )
    return None


def _nearly_all(holds: Callable[[Any], bool], levels: Sequence[Any]) -> bool:
    allowed = len(levels) - ceil(_NEARLY_ALL * len(levels))
    return len(list(islice(filterfalse(holds, levels), allowed + 1))) <= allowed


def _looks_like_date(level: Any) -> bool:
    return isinstance(level, str) and _DATE.match(level) is not None


def _looks_like_number(level: Any) -> bool:
    if isinstance(level, str):
        return _NUMBER.fullmatch(level) is not None
    return isinstance(level, (int, float))


def _spelling_warning(levels: Sequence[Any]) -> str | None:
    if (pair := _lookalikes(levels)) is None:
        return None
    first, second = _contrasted(*pair)
    return (
        f"holds both {first} and {second}, which look alike but are kept apart. Spell "
        f"them the same way, {_OR_MEANT}"
    )


def _contrasted(first: Any, second: Any) -> list[str]:
    """Two lookalikes in quotes, with escapes for the non-ASCII characters that only one has."""
    texts = repr(first), repr(second)
    differing = set(texts[0]) ^ set(texts[1])
    escapes = {ord(c): c.encode("ascii", "backslashreplace").decode() for c in differing}
    return [text.translate(escapes) for text in texts]


def _lookalikes(levels: Sequence[Any]) -> tuple[Any, Any] | None:
    """Two levels that have the same loose spelling, or that differ as 1 and "1" do."""
    if len(levels) > _COMPARED or _are_plainly_distinct(levels):
        return None
    first: dict[str, Any] = {}
    pairs = []
    for level in levels:
        key = loose_spelling(level) if isinstance(level, str) else written(level)
        if first.setdefault(key, level) is not level:
            pairs.append((first[key], level))
    # Many short codes that differ in case, such as the letters of an alphabet, are meant to.
    codes = [
        (one, other)
        for one, other in pairs
        if isinstance(one, str) and isinstance(other, str) and one.lower() == other.lower()
        if len(one) <= _CODE_LENGTH
    ]
    meant = codes if len(codes) >= _MANY_CODES else []
    return next((pair for pair in pairs if pair not in meant), None)


def _are_plainly_distinct(levels: Sequence[Any]) -> bool:
    """A quick test that most columns pass: ASCII texts that differ in more than case and marks."""
    if set(map(type, levels)) != {str}:
        return False
    joined = "\0".join(levels)
    bare = joined.lower().translate(_SPACES_AND_STOPS).split("\0") if joined.isascii() else ()
    return len(set(bare)) == len(bare) == len(levels)


def label_warning(labels: NDArray[Any]) -> str | None:
    """Why two classes may be one that was spelled in two ways."""
    if labels.dtype.kind not in "OUT" or len(labels) > _COMPARED:
        return None
    message = _spelling_warning(labels.tolist())
    return message and f"y {message}"


def unseen_label_warning(unseen: list[Any], classes: list[Any]) -> str | None:
    """Why labels that the model never saw may be other spellings of its classes."""
    if pair := _respelled(unseen, Column(levels=tuple(classes))):
        new, known = _contrasted(*pair)
        return (
            f"y holds {new}, which the model never saw and so never predicts. It did see "
            f"{known}. If they are one class, spell it as in fit."
        )
    return None


def _respelled(unseen: list[Any], column: Column) -> tuple[str, str] | None:
    """An unseen text, and the known level that it looks like."""
    for level in unseen[:_COMPARED]:
        if isinstance(level, str) and (known := column.spellings.get(loose_spelling(level))):
            return level, known
    return None


def unseen_warning(unseen: list[Any], column: Column, where: str) -> str | None:
    """Why levels that the model never saw may be other spellings of those that it did."""
    if pair := _respelled(unseen, column):
        new, known = _contrasted(*pair)
        return (
            f"{where} holds {new}, which the model never saw. It did see "
            f"{known}. If they are one value, spell it as in fit."
        )
    return None
