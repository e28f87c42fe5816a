"""Sort each column once.

A dense cell becomes one 64-bit word, with its value above its row, and a radix sort
orders the words. A float64 does not fit beside the row, so words that agree in the leading bits
of their values are ordered again by the full ones. A column of few values is sorted by counting.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..support.hashing cimport hashed
from ..support.memory cimport Vector, release, reserve
from .sorting cimport Keyed, rank_keyed, sort_key, sort_keyed, sort_words
from .state cimport MISSING_RANK, Entry, rank_of
from .table cimport Cells, Column, Table, read

import numpy as np

cdef enum:
    ROWS_AT_ONCE = 512  # So that a row-major table is read from memory once.
    MAX_COUNTED = 4096


cdef inline int row_bits(const Column* column, Py_ssize_t n_rows) noexcept nogil:
    """How many low bits of a word hold the row and its label."""
    cdef int bits = 1
    while n_rows >> (bits - 1):
        bits += 1
    return bits if column.wide else 32


cdef inline uint64_t narrow_key(float value) noexcept nogil:
    cdef uint32_t bits
    cdef float canonical = value + <float>0
    memcpy(&bits, &canonical, 4)
    bits ^= -(bits >> 31) | 0x80000000U
    return <uint64_t>(bits if value == value else <uint32_t>-1) << 32


def write_words(
    Table table not None,
    const uint32_t[::1] origins,
    const int32_t[::1] labels,
    uint64_t[:, ::1] words,
    uint8_t[::1] is_truncated,
    Py_ssize_t first_row,
    Py_ssize_t end_row,
):
    """Fill a range of rows of every column's words. `origins` and `labels` may be None."""
    cdef Py_ssize_t start = first_row, count, column, i
    cdef Py_ssize_t places[<int>ROWS_AT_ONCE]
    cdef uint32_t tails[<int>ROWS_AT_ONCE]
    cdef bint has_origins = origins is not None, has_labels = labels is not None
    cdef Column source
    cdef uint64_t* out
    cdef uint64_t tail_mask, lost, bits
    cdef double value
    cdef Py_ssize_t height = max(32, min(<Py_ssize_t>ROWS_AT_ONCE, 4096 // words.shape[0]))
    with nogil:
        while start < end_row:
            count = min(height, end_row - start)
            for i in range(count):
                places[i] = <Py_ssize_t>origins[start + i] if has_origins else start + i
                tails[i] = 2 * (start + i) + (labels[start + i] if has_labels else 0)
            for column in range(words.shape[0]):
                source, out = table.cells.columns[column], &words[column, start]
                if not source.wide:
                    for i in range(count):
                        out[i] = tails[i] | narrow_key(
                            (<const float*>(source.data + places[i] * source.stride))[0]
                        )
                    continue
                tail_mask, lost = (<uint64_t>1 << row_bits(&source, words.shape[1])) - 1, 0
                for i in range(count):
                    value = (<const double*>(source.data + places[i] * source.stride))[0]
                    memcpy(&bits, &value, 8)
                    lost |= bits
                    out[i] = tails[i] | (sort_key(value) & ~tail_mask)
                if lost & tail_mask:
                    is_truncated[column] = True
            start += count


cdef inline Entry entry_of(uint64_t word, uint64_t tail_mask, uint32_t rank) noexcept nogil:
    return Entry((word & tail_mask) >> 1, 2 * rank + (word & 1))


cdef uint32_t rank_column(
    const Column* source, const uint32_t* origins, uint64_t* words, Py_ssize_t n_rows,
    bint is_truncated, Vector* scratch,
) except? 0 nogil:
    cdef uint64_t tail_mask = (<uint64_t>1 << row_bits(source, n_rows)) - 1, word, previous = 0
    cdef Py_ssize_t n_known = n_rows, i = 0, count, at
    cdef uint32_t n_ranks = 0, added
    cdef Entry entry
    cdef Keyed* run
    while n_known and words[n_known - 1] | tail_mask == <uint64_t>-1:
        n_known -= 1
        entry = entry_of(words[n_known], tail_mask, MISSING_RANK)
        memcpy(&words[n_known], &entry, 8)
    if not is_truncated:
        for i in range(n_known):
            word = words[i]
            n_ranks += (word ^ previous) > tail_mask
            previous, (<Entry*>words)[i] = word, entry_of(word, tail_mask, n_ranks - 1)
        return n_ranks
    while i < n_known:
        word = words[i]
        if i + 1 == n_known or (word ^ words[i + 1]) > tail_mask:
            n_ranks += (word ^ previous) > tail_mask
            previous, entry = word, entry_of(word, tail_mask, n_ranks - 1)
            memcpy(&words[i], &entry, 8)
            i += 1
            continue
        count = 2
        while i + count < n_known and (word ^ words[i + count]) <= tail_mask:
            count += 1
        run = <Keyed*>reserve(scratch, 2 * count, sizeof(Keyed))
        for at in range(count):
            entry = entry_of(words[i + at], tail_mask, 0)
            run[at] = Keyed(
                sort_key(read(source, origins[entry.row] if origins != NULL else entry.row)),
                entry.row, 2 * n_ranks + entry.key,
            )
        sort_keyed(run, run + count, count)
        added = rank_keyed(run, count, <Entry*>&words[i], NULL)
        n_ranks += added
        i += count
    return n_ranks


cdef struct Slot:
    uint64_t key
    uint32_t end  # The value's count, and then where its next entry goes.
    uint32_t rank


cdef bint count_column(
    uint64_t* words, Py_ssize_t n_rows, uint64_t tail_mask, void* scratch, uint32_t* n_distinct
) noexcept nogil:
    """Sort and rank a column of few values by counting. Gives up, harmlessly, on too many."""
    cdef Py_ssize_t limit = min(n_rows // 8, <Py_ssize_t>MAX_COUNTED), n_values = 0, i
    cdef int bits = 2
    while 1 << bits < 4 * limit:
        bits += 1
    cdef Slot* slots = <Slot*>scratch
    cdef Keyed* values = <Keyed*>(slots + (1 << bits))
    cdef Entry* entries = <Entry*>(values + 2 * limit)
    cdef uint16_t* slot_of = <uint16_t*>(entries + n_rows)
    cdef uint64_t key, at
    cdef uint32_t start = 0
    cdef Slot* slot
    memset(slots, 0, sizeof(Slot) << bits)
    for i in range(n_rows):
        key = words[i] | tail_mask
        at = hashed(key) >> (64 - bits)
        while slots[at].key != key:
            if slots[at].key == 0:
                if n_values == limit or (n_values > 256 and n_values > i - (i >> 5)):
                    return False
                slots[at].key, values[n_values] = key, Keyed(key, at, 0)
                n_values += 1
            else:
                at = (at + 1) & ((1 << bits) - 1)
        slots[at].end += 1
        slot_of[i] = at
    sort_keyed(values, values + n_values, n_values)
    n_distinct[0] = n_values - (values[n_values - 1].key == <uint64_t>-1)
    for i in range(n_values):
        slot = &slots[values[i].row]
        slot.rank = i if i < n_distinct[0] else <uint32_t>MISSING_RANK
        slot.end, start = start, start + slot.end
    for i in range(n_rows):
        slot = &slots[slot_of[i]]
        start = slot.end
        slot.end, entries[start] = start + 1, entry_of(words[i], tail_mask, slot.rank)
    memcpy(words, entries, n_rows * sizeof(Entry))
    return True


def sort_columns(
    Table table not None,
    const uint32_t[::1] origins,
    uint64_t[:, ::1] words,
    const uint8_t[::1] is_truncated,
    uint32_t[::1] n_distinct,
    Py_ssize_t first_column,
    Py_ssize_t end_column,
):
    """Turn the words of a range of columns into sorted entries, in place."""
    cdef const uint32_t* places = &origins[0] if origins is not None else NULL
    cdef Py_ssize_t column, n_rows = words.shape[1]
    cdef Vector spare = Vector(NULL, 0, 0), runs = Vector(NULL, 0, 0)
    cdef const Column* source
    cdef int tail_bits
    try:
        reserve(&spare, 10 * n_rows + 10 * 16 * min(n_rows // 8 + 1, <Py_ssize_t>MAX_COUNTED), 1)
        with nogil:
            for column in range(first_column, end_column):
                source = &table.cells.columns[column]
                tail_bits = row_bits(source, n_rows)
                if n_rows >= 256 and not is_truncated[column] and count_column(
                    &words[column, 0], n_rows, (<uint64_t>1 << tail_bits) - 1, spare.data, &n_distinct[column]
                ):
                    continue
                sort_words(&words[column, 0], <uint64_t*>spare.data, n_rows, tail_bits)
                n_distinct[column] = rank_column(
                    source, places, &words[column, 0], n_rows, is_truncated[column], &runs
                )
    finally:
        release(&spare)
        release(&runs)


def argsort(values):
    """The stable order of a 1-D array of numbers, with NaN last. Integers must fit a float64."""
    cdef const double[::1] numbers = np.ascontiguousarray(values, np.float64)
    cdef Py_ssize_t i, count = numbers.shape[0]
    result = np.empty(count, np.intp)
    cdef Py_ssize_t[::1] order = result
    cdef Vector store = Vector(NULL, 0, 0)
    cdef Keyed* items = <Keyed*>reserve(&store, 2 * count, sizeof(Keyed))
    with nogil:
        for i in range(count):
            items[i] = Keyed(sort_key(numbers[i]), i, 0)
        sort_keyed(items, items + count, count)
        for i in range(count):
            order[i] = items[i].row
    release(&store)
    return result


def keep_rows(
    const uint64_t[:, ::1] everything,
    const Py_ssize_t[::1] wanted,
    const int32_t[::1] tails,
    uint64_t[:, ::1] kept,
    uint32_t[::1] n_distinct,
    Py_ssize_t first_column,
    Py_ssize_t end_column,
):
    """Filter a range of the wanted columns, and rank them as if the kept rows alone had been sorted."""
    cdef const Entry* entry
    cdef Entry* out
    cdef Entry* end
    cdef Py_ssize_t column
    cdef uint32_t n_ranks, rank, previous
    cdef int32_t tail
    with nogil:
        for column in range(first_column, end_column):
            entry, out = <const Entry*>&everything[wanted[column], 0], <Entry*>&kept[column, 0]
            end, n_ranks, previous = out + kept.shape[1], 0, MISSING_RANK
            while out < end:
                tail, rank = tails[entry.row], rank_of(entry[0])
                if rank == MISSING_RANK:
                    out[0] = Entry(tail >> 1, 2 * rank + (tail & 1))
                else:
                    n_ranks += (tail >= 0) & (rank != previous)
                    previous ^= (previous ^ rank) & -<uint32_t>(tail >= 0)
                    out[0] = Entry(tail >> 1, 2 * (n_ranks - 1) + (tail & 1))
                out += tail >= 0
                entry += 1
            n_distinct[column] = n_ranks


def sort_sparse(Table table not None, const int32_t[::1] tails, Py_ssize_t n_rows, report):
    """The non-zero entries of a CSC table by column and value, with what describes them."""
    cdef const Cells* cells = &table.cells
    cdef Py_ssize_t n_stored = cells.starts[cells.n_columns], total = 0, reported = 0, count, column
    arrays = [np.empty(n_stored + 1, dtype) for dtype in (np.uint64, np.int32)]
    arrays += [np.zeros(cells.n_columns, np.uint32) for _ in range(2)]
    cdef uint64_t[::1] entries = arrays[0]
    cdef int32_t[::1] owners = arrays[1]
    cdef uint32_t[::1] n_distinct = arrays[2], zero_ranks = arrays[3]
    cdef Vector scratch = Vector(NULL, 0, 0)
    cdef Keyed* found
    cdef int64_t at
    cdef int32_t tail
    try:
        with nogil:
            for column in range(cells.n_columns):
                count = cells.starts[column + 1] - cells.starts[column]
                found, count = <Keyed*>reserve(&scratch, 2 * count, sizeof(Keyed)), 0
                for at in range(cells.starts[column], cells.starts[column + 1]):
                    tail = tails[cells.indices[at]]
                    if tail >= 0 and read(&cells.stored, at) != 0:
                        found[count] = Keyed(sort_key(read(&cells.stored, at)), tail >> 1, tail & 1)
                        owners[total + count] = column
                        count += 1
                sort_keyed(found, found + count, count)
                n_distinct[column] = rank_keyed(
                    found, count, <Entry*>&entries[total],
                    &zero_ranks[column] if count < n_rows else NULL,
                )
                total += count
                if total - reported > 1 << 22:
                    reported = total
                    with gil:
                        report(0.0)
    finally:
        release(&scratch)
    return arrays[0][:total], arrays[2], arrays[1][:total], arrays[3]
