"""Numbers and times as floats, without losing their order or their differences."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.data.encode import number_distinct
from ..._core.data.sorting import argsort
from ..._utils.values import NANOSECONDS
from .cells import NOT_A_TIME, Numbers, Times, too_close

FLOAT32, FLOAT64 = np.dtype("f4"), np.dtype("f8")
EXACT = 2**53  # float64 holds every integer up to here.


def exact_floats(values: NDArray[Any]) -> NDArray[Any] | None:
    """The same numbers as a `Table` takes them, or None if some might be rounded."""
    dtype = values.dtype
    if dtype in (FLOAT64, FLOAT32):
        return values if values.flags.aligned else values.copy()
    if dtype.itemsize <= 2:
        return values.astype(FLOAT32)
    if dtype.kind == "f":
        return values.astype(dtype.newbyteorder("=")) if dtype.itemsize <= 8 else None
    largest = max(-int(values.min(initial=0)), int(values.max(initial=0)))
    return None if largest > EXACT else values.astype(FLOAT32 if largest <= 2**24 else FLOAT64)


def may_be_rounded(floats: NDArray[Any]) -> bool:
    """Whether floats that were made from integers may differ from them."""
    return bool((np.abs(floats) >= np.float64(EXACT)).any())


def _shifted(values: NDArray[Any], origin: int) -> NDArray[np.float64]:
    """`values - origin`, rounded once and without overflow."""
    if values.dtype.kind == "O":
        return (values - origin).astype(FLOAT64)
    if origin == 0:
        with np.errstate(over="ignore"):  # The caller reports infinities.
            return values.astype(FLOAT64)
    high, low = divmod(origin, 2**32)
    if values.dtype.kind == "f" or values.itemsize < 8:
        return (values.astype(FLOAT64) - high * 2.0**32) - low
    return ((values >> 32) - float(high)) * 2.0**32 + ((values & 0xFFFFFFFF) - float(low))


def as_floats(numbers: Numbers, origin: int = 0) -> NDArray[Any]:
    values, missing = numbers
    floats = None if origin else exact_floats(values)
    if floats is None:
        floats = _shifted(values, origin)
    if missing is not None and missing.any():
        floats = np.where(missing, floats.dtype.type("nan"), floats)
    return floats


def choose_origin(numbers: Numbers, where: str, decode: Any = None) -> int:
    """What to subtract so that float64 keeps these numbers apart. Almost always zero."""
    values, missing = numbers
    is_float = values.dtype.kind == "f"
    if values.itemsize < 8 or (is_float and values.itemsize == 8):
        return 0
    if missing is not None:
        values = values[~missing]
    can_shift = False
    if not is_float:
        if not len(values):
            return 0
        low, high = int(values.min()), int(values.max())
        if max(-low, high) <= EXACT:
            return 0
        can_shift = max(-low, high) < 2**128
        if can_shift and high - low <= EXACT:
            return low
    if (pair := merged_pair(values)) is None:
        return 0
    for origin in (_median(values), (low + high) // 2) if can_shift else ():
        if (pair := merged_pair(values, origin)) is None:
            return origin
    raise too_close(where, *(map(decode, pair) if decode else pair))


def _median(integers: NDArray[Any]) -> int:
    floats = _shifted(integers, 0)
    middle = floats[argsort(floats)[len(floats) // 2]]
    # The integers that round to this float are put in order by what the rounding took off.
    near, rank = integers[floats == middle], len(floats) // 2 - np.count_nonzero(floats < middle)
    return int(near[argsort(_shifted(near, int(middle)))[rank]])


def merged_pair(values: NDArray[Any], origin: int = 0) -> list[Any] | None:
    """Two of the numbers that differ but become the same float, if there are any."""
    codes, firsts = number_distinct(_shifted(values, origin) + 0.0)  # -0.0 becomes 0.0.
    others = values[firsts[codes]]
    merged = np.flatnonzero((others != values) & (values == values))
    return sorted([others[merged[0]], values[merged[0]]]) if len(merged) else None


def _ticks(times: Times, where: str) -> tuple[NDArray[np.int64], int]:
    """The times as counts, and the nanoseconds in each count."""
    values = times.values
    unit, step = np.datetime_data(values.dtype)
    if values.dtype.kind == "M" and unit in ("Y", "M"):
        return values.astype("M8[D]").view(np.int64), NANOSECONDS["D"]
    if unit in ("Y", "M", "ps", "fs", "as", "generic"):
        if not np.isnat(values).all():
            raise ValueError(
                f"{where} has the type {values.dtype}, whose unit is not a whole number of "
                "nanoseconds. Convert it to a unit from weeks to nanoseconds."
            )
        return values.view(np.int64), 1
    return values.view(np.int64), step * int(np.timedelta64(1, unit) // np.timedelta64(1, "ns"))  # type: ignore[call-overload]


def choose_unit(times: Times, where: str) -> str:
    """The unit to count in. It follows from the values, so every library gives the same."""
    ticks, length = _ticks(times, where)
    if times.values.dtype.kind == "M" and length % NANOSECONDS["D"] == 0:
        return "D"
    if length % 1000 and ((ticks // 1000 * 1000 != ticks) & (ticks != NOT_A_TIME)).any():
        return "ns"
    return "us"


def count_in(times: Times, unit: str, where: str) -> Numbers:
    """Times as whole units. They round up, so `time <= a whole unit` keeps its answer."""
    ticks, length = _ticks(times, where)
    missing = ticks == NOT_A_TIME
    if has_missing := missing.any():
        ticks = np.where(missing, 0, ticks)
    common = int(np.gcd(length, NANOSECONDS[unit]))
    factor, divisor = length // common, NANOSECONDS[unit] // common
    if factor > 1:
        overflows = max(-int(ticks.min()), int(ticks.max())) * factor >= 2**63
        ticks = (ticks.astype(object) if overflows else ticks) * factor
    if divisor > 1:
        ticks = -(-ticks // divisor)
    return Numbers(ticks, missing if has_missing else None)
