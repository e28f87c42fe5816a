# A cell of a sorted column. No other file knows how its bits are laid out.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    MISSING_RANK = 0x7FFFFFFF
    ENTRIES_AHEAD = 128  # How far to prefetch. Loops that also look up rows outrun the processor's own.


cdef struct Entry:
    uint32_t row
    uint32_t key  # Twice the value's rank among the distinct ones, plus a label if there are two classes.


cdef inline Entry new_entry(uint32_t row, uint32_t rank, uint32_t label) noexcept nogil:
    return Entry(row, 2 * rank + label)


cdef inline uint32_t rank_of(Entry entry) noexcept nogil:
    return entry.key >> 1


cdef inline uint32_t label_of(Entry entry) noexcept nogil:
    return entry.key & 1


cdef inline Entry with_row(Entry entry, uint32_t row) noexcept nogil:
    return Entry(row, entry.key)


cdef inline bint is_missing(Entry entry) noexcept nogil:
    return rank_of(entry) == MISSING_RANK


cdef inline bint values_differ(Entry one, Entry other) noexcept nogil:
    return (one.key ^ other.key) > 1


cdef inline uint64_t bits_of_entry(Entry entry) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, &entry, 8)
    return word


cdef inline uint64_t rank_mask() noexcept nogil:
    return bits_of_entry(new_entry(0, MISSING_RANK, 0))


cdef inline int64_t count_ones(const Entry* entries, Py_ssize_t count) noexcept nogil:
    """How many entries have the label 1. Whole entries are masked and added, which vectorises."""
    cdef uint64_t mask = bits_of_entry(new_entry(0, 0, 1)), word, total = 0
    cdef Py_ssize_t i
    for i in range(count):
        memcpy(&word, entries + i, 8)
        total += word & mask
    return total // mask


cdef inline Py_ssize_t count_below(const Entry* entries, Py_ssize_t count, uint32_t rank) noexcept nogil:
    """How many of at least one sorted entries have a lower rank, by bisection without branches."""
    cdef Py_ssize_t first = 0, half
    while count > 1:
        half = count >> 1
        first += half * (rank_of(entries[first + half - 1]) < rank)
        count -= half
    return first + (rank_of(entries[first]) < rank)


cdef inline Py_ssize_t count_missing(const Entry* entries, Py_ssize_t count) noexcept nogil:
    if count == 0 or not is_missing(entries[count - 1]):
        return 0
    return count - count_below(entries, count, MISSING_RANK)


cdef inline uint32_t rerank(Entry* entries, Py_ssize_t count, uint32_t first_rank) noexcept nogil:
    """Rank sorted entries from `first_rank` without gaps, and return the next rank."""
    cdef uint32_t rank = first_rank - 1, previous = MISSING_RANK
    cdef Py_ssize_t i
    for i in range(count - count_missing(entries, count)):
        rank += rank_of(entries[i]) != previous
        previous = rank_of(entries[i])
        entries[i] = new_entry(entries[i].row, rank, label_of(entries[i]))
    return rank + 1
