"""Text that is valid, but probably not what its owner takes it for."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .._schema import Column
from .._values import loose_spelling
from .cells import Cells, Levels, is_no_number, show

_MANY = 20  # Fewer distinct texts than this are taken for real categories.
_NEARLY_ALL = 0.9
_SAMPLED = 100  # Levels that are looked at to judge a column's texts.
_COMPARED = 1000  # The most levels that are searched for two spellings of one value.
# Digits with any decimal mark, grouping, sign, currency or percent sign.
_NUMBER = re.compile(r"[\s(+\-−$€£¥￥]*[.,]?\d[\d.,'’\s]{0,60}([eE][+-]?\d+)?[\s)%$€£¥元-]{0,4}")
_DATE = re.compile(r"\s*(\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?![\d.-])")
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
    if sum(map(_looks_like_date, sample)) >= _NEARLY_ALL * len(sample):
        return (
            f"holds dates as text, such as {show(next(filter(_looks_like_date, sample)))}, so it "
            "is read as categories without an order, and any new date counts as missing. Convert "
            f"it to dates (pandas.to_datetime, or str.to_datetime in Polars), {_OR_MEANT}"
        )
    if sum(map(_looks_like_number, sample)) >= _NEARLY_ALL * len(sample):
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


def _looks_like_date(level: Any) -> bool:
    return isinstance(level, str) and _DATE.match(level) is not None


def _looks_like_number(level: Any) -> bool:
    if isinstance(level, str):
        return _NUMBER.fullmatch(level) is not None
    return isinstance(level, (int, float))


def _spelling_warning(levels: tuple[Any, ...]) -> str | None:
    first: dict[str, str] = {}
    for level in levels if len(levels) <= _COMPARED else ():
        if isinstance(level, str) and first.setdefault(loose_spelling(level), level) != level:
            return (
                f"holds both {first[loose_spelling(level)]!a} and {level!a}, which look alike but "
                f"are two categories. Strip or normalise the text, {_OR_MEANT}"
            )
    return None


def unseen_warning(unseen: list[Any], column: Column, where: str) -> str | None:
    """Why levels that the model never saw may be other spellings of those that it did."""
    for level in unseen[:_COMPARED]:
        if isinstance(level, str) and (
            known := column.spellings.get(loose_spelling(level).lower())
        ):
            return (
                f"{where} holds {level!a}, which the model never saw and so treats as missing. "
                f"It did see {known!a}. If they are one value, spell it as in fit."
            )
    return None
