"""How each SQL dialect writes names and values, and reads each type of column."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from math import isfinite, ulp
from typing import Any

import numpy as np

from ..._utils.values import NANOSECONDS, family, plain

_MICROSECOND = timedelta(microseconds=1)
_POSTGRES_NAME_BYTES = 63  # It cuts longer names short, without an error.
_NANOSECOND_RANGE = 106_751 * NANOSECONDS["D"]  # The whole days that 64 bits can count.
_LONG_FOR_JIT = 10_000  # Characters in the expression of a tree of about 100 leaves.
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
    """What PostgreSQL and DuckDB share.

    Each `as_*` method takes a quoted column name. It gives an expression that compares as the
    model's own values do, and that is NULL where the value is missing.
    """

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

    def as_integer(self, name: str) -> str:
        """A column of whole numbers that float64 would round, or of durations."""
        return name

    def as_boolean(self, name: str) -> str:
        """A column as 0 and 1."""
        return f"CAST({name} AS INTEGER)"

    def as_text(self, name: str, is_padded: bool) -> str:
        """A column as text that equals only itself, whatever its collation."""
        return f'CAST({name} AS TEXT) COLLATE "C"'

    def as_time(self, name: str, is_zoned: bool, in_nanoseconds: bool) -> str:
        return name

    def time_operand(self, value: Any, is_zoned: bool, in_nanoseconds: bool) -> str:
        """A time, for comparing with `as_time`."""
        return self.time(value, is_zoned)

    def needs_nanoseconds(self, times: Iterable[Any]) -> bool:
        """Whether a column must be read in nanoseconds to be compared with these times."""
        return False

    def selected(self, expression: str) -> str:
        """An expression in the form that runs best as a column of a SELECT."""
        return expression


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

    def selected(self, expression: str) -> str:
        """Keep a large tree from the JIT compiler, which takes seconds over it and gains nothing.

        The planner compiles costly queries, and charges each row for every WHEN in the tree. Here
        it expects 1,000 rows from the empty array, so LIMIT 1 divides that charge by 1,000.
        """
        if len(expression) < _LONG_FOR_JIT:
            return expression
        no_rows = "SELECT NULL FROM generate_subscripts(CAST('{}' AS INTEGER[]), 1)"
        return f"({no_rows} /* This avoids JIT. */ UNION ALL SELECT\n{expression}\nLIMIT 1)"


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

    def as_time(self, name: str, is_zoned: bool, in_nanoseconds: bool) -> str:
        if not in_nanoseconds:
            return name
        # No one type of time has both nanoseconds and years outside 1677 to 2262, so times are
        # compared as 128-bit counts of nanoseconds.
        coarse = f"CAST({name} AS {'TIMESTAMPTZ' if is_zoned else 'TIMESTAMP'})"
        count = (
            f"CASE WHEN typeof({name}) LIKE '%NS' THEN epoch_ns({name}) "
            f"ELSE CAST(epoch_us({coarse}) AS HUGEINT) * 1000 END"
        )
        infinite = f"WHEN 'infinity' THEN {_BEYOND_TIME} WHEN '-infinity' THEN {-_BEYOND_TIME}"
        return f"CASE {name} {infinite} ELSE {count} END"

    def time_operand(self, value: Any, is_zoned: bool, in_nanoseconds: bool) -> str:
        return str(_nanoseconds(value)) if in_nanoseconds else self.time(value, is_zoned)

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

    def as_number(self, name: str, cast: str = "REAL") -> str:
        # Any column may hold text, as '' or 'NA' from a CSV file, which a cast alone makes zero.
        return f"CASE WHEN CAST({name} AS NUMERIC) = {name} THEN CAST({name} AS {cast}) END"

    def as_integer(self, name: str) -> str:
        return self.as_number(name, "NUMERIC")

    def as_boolean(self, name: str) -> str:
        words = f"WHEN lower({name}) = 'true' THEN 1 WHEN lower({name}) = 'false' THEN 0"
        return f"CASE {words} WHEN CAST({name} AS NUMERIC) = {name} THEN {name} + 0 END"

    def as_text(self, name: str, is_padded: bool) -> str:
        return f"CAST({name} AS TEXT) COLLATE BINARY"

    def as_time(self, name: str, is_zoned: bool, in_nanoseconds: bool) -> str:
        text, scale = name, 10**9 if in_nanoseconds else 10**6
        if is_zoned:  # SQLite reads an offset only as +08:00, not as +08 or +0800.
            short = "*:*[+-][0-9][0-9]"
            text = (
                f"CASE WHEN {name} GLOB '{short}' THEN {name} || ':00' "
                f"WHEN {name} GLOB '{short}[0-9][0-9]' "
                f"THEN substr({name}, 1, length({name}) - 2) || ':' || substr({name}, -2) "
                f"ELSE {name} END"
            )
        # It also rounds to milliseconds. So the fraction is shrunk, which keeps .9999 from
        # carrying into the seconds, and is read on its own.
        seconds = f"strftime('%s', replace({text}, '.', '.000'))"
        fraction = f"CAST(substr({name}, instr({name} || '.', '.')) AS REAL)"
        return f"({seconds} * {scale} + CAST(round({fraction} * {scale}) AS INTEGER))"

    def time_operand(self, value: Any, is_zoned: bool, in_nanoseconds: bool) -> str:
        return str(_nanoseconds(value) // (1 if in_nanoseconds else 1000))


DIALECTS = {"sqlite": SQLite(), "postgres": Postgres(), "duckdb": DuckDB()}
