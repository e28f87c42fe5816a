"""Sort each column once.

A dense cell becomes one 64-bit word, with its value above its row, and NumPy's vectorised sort
orders the words. A float64 does not fit beside the row, so words that agree in the leading bits
of their values are ordered again by the full ones.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .memory cimport Vector, release, reserve
from .sorting cimport Keyed, rank_keyed, sort_key, sort_keyed
from .state cimport MISSING_RANK, Entry
from .table cimport Cells, Column, Table, read

import numpy as np

cdef enum:
    ROWS_AT_ONCE = 512  # So that a row-major table is read from memory once.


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
    with nogil:
        while start < end_row:
            count = min(<Py_ssize_t>ROWS_AT_ONCE, end_row - start)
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
    while i < n_known:
        word = words[i]
        if not is_truncated or i + 1 == n_known or (word ^ words[i + 1]) > tail_mask:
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


def rank_words(
    Table table not None,
    const uint32_t[::1] origins,
    uint64_t[:, ::1] words,
    const uint8_t[::1] is_truncated,
    uint32_t[::1] n_distinct,
    Py_ssize_t first_column,
    Py_ssize_t end_column,
):
    """Turn the sorted words of a range of columns into entries, in place."""
    cdef const uint32_t* places = &origins[0] if origins is not None else NULL
    cdef Vector scratch = Vector(NULL, 0, 0)
    cdef Py_ssize_t column
    try:
        with nogil:
            for column in range(first_column, end_column):
                n_distinct[column] = rank_column(
                    &table.cells.columns[column], places, &words[column, 0], words.shape[1],
                    is_truncated[column], &scratch,
                )
    finally:
        release(&scratch)


def sort_sparse(
    Table table not None, const int32_t[::1] numbers, const int32_t[::1] labels,
    Py_ssize_t n_rows, report,
):
    """The non-zero entries of a CSC table by column and value, with what describes them.

    `numbers` gives each row of the table its number, or -1 to leave it out.
    """
    cdef const Cells* cells = &table.cells
    cdef Py_ssize_t n_stored = cells.starts[cells.n_columns], total = 0, reported = 0, count, column
    arrays = [np.empty(n_stored + 1, dtype) for dtype in (np.uint64, np.int32)]
    arrays += [np.zeros(cells.n_columns, np.uint32) for _ in range(2)]
    cdef uint64_t[::1] entries = arrays[0]
    cdef int32_t[::1] owners = arrays[1]
    cdef uint32_t[::1] n_distinct = arrays[2], zero_ranks = arrays[3]
    cdef bint has_labels = labels is not None
    cdef Vector scratch = Vector(NULL, 0, 0)
    cdef Keyed* found
    cdef int64_t at
    cdef int32_t row
    try:
        with nogil:
            for column in range(cells.n_columns):
                count = cells.starts[column + 1] - cells.starts[column]
                found, count = <Keyed*>reserve(&scratch, 2 * count, sizeof(Keyed)), 0
                for at in range(cells.starts[column], cells.starts[column + 1]):
                    row = numbers[cells.indices[at]]
                    if row >= 0 and read(&cells.stored, at) != 0:
                        found[count] = Keyed(
                            sort_key(read(&cells.stored, at)), row, labels[row] if has_labels else 0
                        )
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
