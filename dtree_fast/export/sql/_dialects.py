"""Names, values and conditions in each SQL dialect."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from math import inf, isfinite, ulp
from typing import Any

import numpy as np

from ..._schema import Column
from ..._values import NANOSECONDS, family, plain
from .._splits import Region

_MICROSECOND = timedelta(microseconds=1)
_TIME_FAMILIES = {"date": "date", "datetime": "date", "duration": "duration"}
_POSTGRES_NAME_BYTES = 63  # It cuts longer names short, without an error.
_NANOSECOND_RANGE = 106_751 * NANOSECONDS["D"]  # The whole days that 64 bits can count.
_BEYOND_TIME = 10**24  # More nanoseconds than any date lies from 1970.
_GROUP = 32  # Engines parse a chain of operators as a tree of that depth, so chains stay short.


def joined(terms: Sequence[str], operator: str) -> str:
    """Terms under one associative operator, grouped so that the expression stays shallow."""
    while len(terms) > _GROUP:
        terms = [
            f"({operator.join(terms[at : at + _GROUP])})" for at in range(0, len(terms), _GROUP)
        ]
    return operator.join(terms)


def _nanoseconds(value: Any) -> int:
    """A duration, or a time since 1970, exactly."""
    if isinstance(value, (np.datetime64, np.timedelta64)):
        unit = np.timedelta64(1, np.datetime_data(value.dtype)[0])  # type: ignore[call-overload]
        return int(value.astype(np.int64)) * int(unit // np.timedelta64(1, "ns"))
    if not isinstance(value, timedelta):
        moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        value = moment - datetime(1970, 1, 1, tzinfo=moment.tzinfo and UTC)
    return value // _MICROSECOND * 1000


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Remove it and fit again.")
    return text


class Dialect:
    """What PostgreSQL and DuckDB share."""

    double = "DOUBLE PRECISION"
    greatest = "GREATEST"
    fence = ""  # What keeps a planner from copying a subquery's expressions to each use.
    booleans = ("FALSE", "TRUE")

    def key(self, name: str) -> str:
        """What the engine tells names apart by. Only ASCII letters lose their case."""
        return name.encode().lower().decode()

    def name(self, text: str) -> str:
        if not text:
            raise ValueError(
                "A column's name is empty, which PostgreSQL and DuckDB do not allow. Pass the "
                "columns' names in the database as feature_names."
            )
        return '"' + _without_nul(text).replace('"', '""') + '"'

    def text(self, text: str) -> str:
        return "'" + _without_nul(text).replace("'", "''") + "'"

    def number(self, value: float) -> str:
        if not isfinite(value):
            return f"CAST('{value}' AS {self.double})"
        return repr(value)

    def time(self, value: Any, is_zoned: bool) -> str:
        # Rounding down keeps the meaning of <=, as these columns hold whole microseconds.
        ticks = _nanoseconds(value) // 1000
        if family(value) == "duration":
            # Before version 15, PostgreSQL reads a count of microseconds into 32 bits.
            hours, rest = divmod(abs(ticks) * _MICROSECOND, timedelta(hours=1))
            return f"INTERVAL '{'-' * (ticks < 0)}{hours}{str(rest).removeprefix('0')}'"
        if type(value) is date:
            return f"DATE '{value}'"
        moment = str(np.datetime64(ticks, "us")).replace("T", " ").removesuffix(".000000")
        if is_zoned:
            return f"TIMESTAMPTZ '{self.with_era(moment + '+00')}'"
        return f"TIMESTAMP '{self.with_era(moment)}'"

    def with_era(self, moment: str) -> str:
        """ISO 8601 text, whose year may be zero or negative, as the engine reads it."""
        return moment

    def value(self, value: Any) -> str:
        """A class label, as the query returns it."""
        value = plain(value)
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, int):
            return self.booleans[value] if isinstance(value, bool) else str(value)
        if isinstance(value, float):
            return self.number(value)
        return self.time(value, family(value) == "zoned timestamp")

    def as_number(self, name: str) -> str:
        """A column as float64, which a REAL widens to exactly. NaN would sort above all numbers."""
        return f"NULLIF(CAST({name} AS {self.double}), 'NaN')"

    def as_text(self, name: str, is_padded: bool) -> str:
        """A column as text that equals only itself, whatever its collation."""
        return f'CAST({name} AS TEXT) COLLATE "C"'

    def as_time(self, name: str, is_zoned: bool, is_fine: bool) -> str:
        return name

    def moment(self, value: Any, is_zoned: bool, is_fine: bool) -> str:
        """A time, for comparing with `as_time`."""
        return self.time(value, is_zoned)

    def needs_nanoseconds(self, times: Iterable[Any]) -> bool:
        """Whether a column that meets these times must be compared as a fine one is."""
        return False


class Postgres(Dialect):
    fence = " OFFSET 0"

    def key(self, name: str) -> str:
        return name.encode()[:_POSTGRES_NAME_BYTES].decode(errors="ignore")

    def text(self, text: str) -> str:
        # An E string means the same whatever standard_conforming_strings is.
        quoted = super().text(text)
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def with_era(self, moment: str) -> str:
        dash = moment.index("-", 1)
        year = int(moment[:dash])
        return moment if year > 0 else f"{1 - year:04}{moment[dash:]} BC"

    def as_text(self, name: str, is_padded: bool) -> str:
        if is_padded:  # A cast drops the spaces that fill a CHAR(n), which clients do receive.
            name = f"CASE WHEN {name} IS NOT NULL THEN concat({name}) END"
        return super().as_text(name, is_padded)


class DuckDB(Dialect):
    double = "DOUBLE"

    def number(self, value: float) -> str:
        # Without an exponent it would be a DECIMAL, which does not convert exactly.
        text = super().number(value)
        return text if "e" in text or not isfinite(value) else text + "e0"

    def time(self, value: Any, is_zoned: bool) -> str:
        if isinstance(value, np.datetime64) and value.dtype == "M8[ns]" and not is_zoned:
            return f"TIMESTAMP_NS '{value}'"
        return super().time(value, is_zoned)

    def as_time(self, name: str, is_zoned: bool, is_fine: bool) -> str:
        if not is_fine:
            return name
        # No one type of time has both nanoseconds and years outside 1677 to 2262, so this counts.
        coarse = f"CAST({name} AS {'TIMESTAMPTZ' if is_zoned else 'TIMESTAMP'})"
        count = (
            f"CASE WHEN typeof({name}) LIKE '%NS' THEN epoch_ns({name}) "
            f"ELSE CAST(epoch_us({coarse}) AS HUGEINT) * 1000 END"
        )
        infinite = f"WHEN 'infinity' THEN {_BEYOND_TIME} WHEN '-infinity' THEN {-_BEYOND_TIME}"
        return f"CASE {name} {infinite} ELSE {count} END"

    def moment(self, value: Any, is_zoned: bool, is_fine: bool) -> str:
        return str(_nanoseconds(value)) if is_fine else self.time(value, is_zoned)

    def needs_nanoseconds(self, times: Iterable[Any]) -> bool:
        # A column of nanoseconds casts the other side to its own type, and raises if it cannot.
        return any(abs(_nanoseconds(value)) > _NANOSECOND_RANGE for value in times)


class SQLite(Dialect):
    """Times are ISO 8601 text, and durations whole nanoseconds."""

    double = "REAL"
    greatest = "MAX"
    booleans = ("0", "1")  # TRUE would read a column of that name, if the table had one.

    def name(self, text: str) -> str:
        # In double quotes, the name of an absent column would silently become a string.
        return "`" + _without_nul(text).replace("`", "``") + "`"

    def number(self, value: float) -> str:
        """SQLite reads decimals with a small error, which spare digits make harmless."""
        if not isfinite(value):
            return "9e999" if value > 0 else "-9e999"
        if 0 < abs(value) < 1e-280:
            return f"({self.number(value * 2.0**400)} * {self.number(2.0**-400)})"
        text = repr(value)
        return text if abs(Decimal(text) - Decimal(value)) <= 0.4 * ulp(value) else f"{value:.17e}"

    def time(self, value: Any, is_zoned: bool) -> str:
        return str(_nanoseconds(value)) if family(value) == "duration" else self.text(str(value))

    def as_number(self, name: str) -> str:
        # Any column may hold text, as '' or 'NA' from a CSV file, which a cast alone makes zero.
        return f"CASE WHEN CAST({name} AS NUMERIC) = {name} THEN CAST({name} AS REAL) END"

    def as_text(self, name: str, is_padded: bool) -> str:
        return f"CAST({name} AS TEXT) COLLATE BINARY"

    def as_time(self, name: str, is_zoned: bool, is_fine: bool) -> str:
        # SQLite's own functions round to milliseconds, so the fraction is read apart.
        tail, scale = f"substr({name}, 20)", 10**9 if is_fine else 10**6
        seconds = f"strftime('%s', substr({name}, 1, 19) || ltrim({tail}, '.0123456789'))"
        fraction = f"CAST(round(CAST('0' || {tail} AS REAL) * {scale}) AS INTEGER)"
        return f"({seconds} * {scale} + {fraction})"

    def moment(self, value: Any, is_zoned: bool, is_fine: bool) -> str:
        return str(_nanoseconds(value) // (1 if is_fine else 1000))


DIALECTS = {"sqlite": SQLite(), "postgres": Postgres(), "duckdb": DuckDB()}


def _family_of_levels(column: Column) -> str:
    """The one sort of value that the levels are, or else text."""
    families = column.families
    if "zoned timestamp" in families:  # One with nanoseconds is held in UTC, without its zone.
        families = frozenset(family(v) for v in column.levels if not isinstance(v, np.datetime64))
    return next(iter(families)) if len(families) == 1 else "text"


class SqlColumn:
    """One of the model's columns in a query.

    `operand` is the column in a form that compares as the model's cells do, and is NULL where the
    value is missing.
    """

    def __init__(
        self, dialect: Dialect, column: Column, name: str, thresholds: Iterable[float]
    ) -> None:
        self.dialect, self.column = dialect, column
        levels, quoted = column.levels, dialect.name(name)
        self._family = _TIME_FAMILIES.get(column.kind, "number")
        if levels:
            self._family = _family_of_levels(column)
        self._is_zoned = bool(column.time_zone) or self._family == "zoned timestamp"
        self._is_fine = column.unit == "ns" or any(isinstance(v, np.datetime64) for v in levels)
        is_huge = any(isinstance(level, int) and abs(level) > 2**53 for level in levels)
        if self._family == "text":
            self.operand = dialect.as_text(quoted, any(str(v).endswith(" ") for v in levels))
        elif self._family in ("date", "zoned timestamp"):
            times = levels or map(column.decode_threshold, filter(isfinite, thresholds))
            self._is_fine = self._is_fine or dialect.needs_nanoseconds(times)
            self.operand = dialect.as_time(quoted, self._is_zoned, self._is_fine)
        elif self._family == "duration" or column.origin or is_huge:
            self.operand = quoted
        elif column.kind == "boolean" or (levels and all(type(v) is bool for v in levels)):
            self.operand = f"CAST({quoted} AS INTEGER)"
        else:
            self.operand = dialect.as_number(quoted)
        self._levels = list(map(self._literal, levels))
        if len(set(self._levels)) < len(levels):
            raise ValueError(
                f"Column {name!r} has levels that SQL cannot tell apart, as 1 and '1' would be. "
                "Give its values one type and fit again."
            )

    def _literal(self, value: Any) -> str:
        if self._family == "text":
            return self.dialect.text(str(value))
        if self._family == "number":
            return self.dialect.number(value) if isinstance(value, float) else str(int(value))
        if self._family == "duration":
            return self.dialect.time(value, False)
        return self.dialect.moment(value, self._is_zoned, self._is_fine)

    def known(self) -> str:
        """The operand, but NULL for a level that the model never saw too."""
        if not self._levels:
            return self.operand
        return f"CASE WHEN {self.operand} IN ({', '.join(self._levels)}) THEN {self.operand} END"

    def holds(self, region: Region, operand: str | None = None) -> str:
        """A condition that is true exactly for a region's values, and otherwise false or NULL."""
        operand = operand or self.operand
        if self._levels:
            return self._among(region, operand)
        low, high = region.low, region.high
        if low >= high:
            return f"{operand} IS NULL" if region.missing else "1 = 0"
        tests = [f"{operand} > {self._bound(low)}"] if low > -inf else []
        tests += [f"{operand} <= {self._bound(high)}"] if high < inf else []
        test = " AND ".join(tests) or f"{operand} IS NOT NULL"
        return f"({test} OR {operand} IS NULL)" if region.missing else test

    def _bound(self, threshold: float) -> str:
        column = self.column
        return self._literal(threshold if column.is_plain else column.decode_threshold(threshold))

    def _among(self, region: Region, operand: str) -> str:
        count = len(self._levels)
        if region.codes is None:  # In an ordinal column, an unseen level is missing.
            is_negated = region.missing
            codes = [c for c in range(count) if (region.low < c <= region.high) != is_negated]
        else:
            is_negated = region.has_unseen
            codes = (region.complement() if is_negated else region).known_codes(count)
        if not codes:
            if is_negated:
                return "1 = 1" if region.missing else f"{operand} IS NOT NULL"
            return f"{operand} IS NULL" if region.missing else "1 = 0"
        listed = ", ".join([self._levels[code] for code in codes])
        test = f"{operand} {'NOT IN' if is_negated else 'IN'} ({listed})"
        return f"({test} OR {operand} IS NULL)" if region.missing else test
