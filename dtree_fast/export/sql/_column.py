"""One of the model's columns in a query, and the conditions on it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from math import inf, isfinite
from typing import Any

import numpy as np

from ..._data.schema import Column
from ..._utils.values import family, is_from_float32, written
from .._splits import Region
from ._dialects import Dialect

_TIME_FAMILIES = {"date": "date", "datetime": "date", "duration": "duration"}


def _family_of(column: Column) -> str:
    """The sort of value that a column holds. Levels of several sorts are compared as text."""
    if not column.levels:
        return _TIME_FAMILIES.get(column.kind, "number")
    families = column.families
    if "zoned timestamp" in families:  # One with nanoseconds is held in UTC, without its zone.
        families = frozenset(family(v) for v in column.levels if not isinstance(v, np.datetime64))
    return next(iter(families)) if len(families) == 1 else "text"


def _other_forms(column: Column) -> Iterable[tuple[int, Any]]:
    """Values that `predict` takes for a level, each with that level's code.

    They are a fraction rounded to float32, and an interval written as (0, 2] or as (0.0, 2.0].
    Where text is mixed with other levels, they are also 1 or 1.0, and a date or its midnight.
    """
    spelled = set(map(str, column.levels)) if column.written else set()
    for text, code in column.written.items():
        for form in text, f"{text}.0", f"{text} 00:00:00", f"{text}T00:00:00":
            if code >= 0 and form not in spelled and written(form) == text:
                yield code, form
    for key, code in column.alike.items():
        forms = [key]
        if isinstance(key, str):
            forms.append(re.sub(r"(?<![\d.])(\d+)(?=[,)\]])", r"\1.0", key))
        for form in dict.fromkeys(forms):
            if code >= 0 and form not in column.codes and column.code_of_alike(form) == code:
                yield code, form


class SqlColumn:
    """Writes the conditions on one column.

    `operand` is the column in a form that compares as the model's values do, and is NULL where the
    value is missing.
    """

    def __init__(
        self, dialect: Dialect, column: Column, name: str, thresholds: Iterable[float]
    ) -> None:
        self.dialect, self.column = dialect, column
        levels, quoted = column.levels, dialect.name(name)
        self._family = _family_of(column)
        self._is_zoned = bool(column.time_zone) or self._family == "zoned timestamp"
        self._in_ns = column.unit == "ns" or any(isinstance(v, np.datetime64) for v in levels)
        is_huge = any(isinstance(level, int) and abs(level) > 2**53 for level in levels)
        if self._family == "text":
            self.operand = dialect.as_text(quoted, any(str(v).endswith(" ") for v in levels))
        elif self._family in ("date", "zoned timestamp"):
            times = levels or map(column.decode_threshold, filter(isfinite, thresholds))
            self._in_ns = self._in_ns or dialect.needs_nanoseconds(times)
            self.operand = dialect.as_time(quoted, self._is_zoned, self._in_ns)
        elif self._family == "duration" or column.origin or is_huge:
            self.operand = dialect.as_integer(quoted)
        elif column.kind == "boolean" or (levels and all(type(v) is bool for v in levels)):
            self.operand = dialect.as_boolean(quoted)
        else:
            self.operand = self._matching_float32_levels(dialect.as_number(quoted))
        self._levels = list(map(self._literal, levels))  # Each level's part of an IN list.
        if len(set(self._levels)) < len(levels):
            raise ValueError(
                f"Column {name!r} has levels that SQL cannot tell apart, as 1 and '1' would be. "
                "Give its values one type and fit again."
            )
        for code, form in _other_forms(column):
            self._levels[code] += f", {self._literal(form)}"

    def _matching_float32_levels(self, number: str) -> str:
        """As in `predict`, a number that rounds to a float32 level becomes that level."""
        column = self.column
        levels = [column.levels[code] for code in column.alike.values() if code >= 0]
        listed = ", ".join(self._literal(level) for level in levels if is_from_float32(level))
        if not listed:
            return number
        # Veltkamp's splitting rounds to float32's 24 bits. SQLite has no such type to cast to.
        scaled = f"{number} * {2**29 + 1}"
        rounded = f"{number} - {scaled} + {scaled}"
        return (
            f"CASE WHEN abs({number}) >= {2**23} THEN {number} "
            f"WHEN {rounded} IN ({listed}) THEN {rounded} ELSE {number} END"
        )

    def _literal(self, value: Any) -> str:
        if self._family == "text":
            return self.dialect.text(str(value))
        if self._family == "number":
            return self.dialect.number(value) if isinstance(value, float) else str(int(value))
        if self._family == "duration":
            return self.dialect.time(value, False)
        return self.dialect.time_operand(value, self._is_zoned, self._in_ns)

    def known(self) -> str:
        """The operand, but NULL also for a level that the model never saw."""
        if not self._levels:
            return self.operand
        return f"CASE WHEN {self.operand} IN ({', '.join(self._levels)}) THEN {self.operand} END"

    def holds(self, region: Region, operand: str | None = None) -> str:
        """A condition that is true exactly for a region's values, and otherwise false or NULL."""
        operand = operand or self.operand
        tests = self._level_tests(region) if self._levels else self._range_tests(region)
        if tests is None:
            return f"{operand} IS NULL" if region.missing else "1 = 0"
        test = " AND ".join(f"{operand} {test}" for test in tests or ["IS NOT NULL"])
        return f"({test} OR {operand} IS NULL)" if region.missing else test

    def _range_tests(self, region: Region) -> list[str] | None:
        """What a value must pass to lie between the region's bounds. None if no value can."""
        if region.low >= region.high:
            return None
        decode = float if self.column.is_plain else self.column.decode_threshold
        bounds = (">", region.low), ("<=", region.high)
        return [f"{sign} {self._literal(decode(at))}" for sign, at in bounds if abs(at) < inf]

    def _level_tests(self, region: Region) -> list[str] | None:
        """The same for levels. New levels cannot be listed, so the side without them is."""
        count = len(self._levels)
        if region.codes is None:  # In an ordinal column, an unseen level is missing.
            is_negated = region.missing
            codes = [c for c in range(count) if (region.low < c <= region.high) != is_negated]
        else:
            is_negated = region.has_unseen
            codes = (region.complement() if is_negated else region).known_codes(count)
        if not codes:
            return [] if is_negated else None
        listed = ", ".join([self._levels[code] for code in codes])
        return [f"{'NOT IN' if is_negated else 'IN'} ({listed})"]
