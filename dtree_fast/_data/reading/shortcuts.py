"""Encode a few rows cell by cell, where a NumPy call for each column would take far longer.

A shortcut answers only for the usual values, such as a float or a level seen in fit. For any other
it gives None, and the caller sends that column through `encode_column`, which holds the rules for
conversions, warnings and errors.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, timedelta
from math import nan
from typing import Any
from weakref import WeakKeyDictionary

from ..._utils.values import NANOSECONDS, identity
from ..schema import UNSEEN, Column, Schema
from .input_warnings import unseen_warning
from .iso_times import count_nanoseconds, parse_nanoseconds
from .numbers import EXACT

Shortcut = Callable[[Any], float | None]
_made: WeakKeyDictionary[Schema, list[Shortcut]] = WeakKeyDictionary()


def shortcuts_of(schema: Schema) -> list[Shortcut]:
    """A shortcut for each column."""
    if (made := _made.get(schema)) is None:
        made = _made[schema] = list(map(_shortcut, schema.columns))
    return made


def _shortcut(column: Column) -> Shortcut:
    if column.is_plain:
        return _number
    if column.kind in ("nominal", "ordinal"):
        return _level_shortcut(column)
    return _gap if column.unit is None else _time_shortcut(column)


def _gap(value: Any) -> float | None:
    return nan if value is None or (type(value) is float and value != value) else None


def _number(value: Any) -> float | None:
    kind = type(value)
    if kind is float or kind is bool or (kind is int and -EXACT < value < EXACT):
        return value
    return nan if value is None else None


def _level_shortcut(column: Column) -> Shortcut:
    code_of = column.codes.get
    is_all_text = column.kind == "nominal" and column.families == {"text"}

    def encode(value: Any) -> float | None:
        kind = type(value)
        if kind is str or kind is int or kind is bool or kind is float:
            if (code := code_of(value)) is not None:
                return code
            if is_all_text and kind is str and not unseen_warning([value], column, ""):
                return UNSEEN
        return _gap(value)

    return encode


def _time_shortcut(column: Column) -> Shortcut:
    assert column.unit is not None
    family, unit_length, origin = column.family, NANOSECONDS[column.unit], column.origin

    def encode(value: Any) -> float | None:
        kind = type(value)
        if kind is str:
            counted = parse_nanoseconds(value)
        elif kind is datetime or kind is timedelta or kind is date:
            counted = count_nanoseconds(identity(value) if kind is date else value)
        else:
            return _gap(value)
        if counted is None or counted[0] != family:
            return None
        return float(-(-counted[1] // unit_length) - origin)  # Rounded up, as `count_in` does.

    return encode
