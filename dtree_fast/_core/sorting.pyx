"""A stable radix sort, for the kernels that must sort without the GIL."""

from libc.math cimport INFINITY
from libc.string cimport memset

from .state cimport MISSING_RANK

cdef enum:
    FEW = 20
    MAX_DIGIT_BITS = 11


cdef inline void insertion_sort(Keyed* items, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, place
    cdef Keyed item
    for i in range(1, count):
        item, place = items[i], i
        while place and items[place - 1].key > item.key:
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


cdef inline uint32_t count_to_starts(uint32_t* counts, Py_ssize_t n_digits) noexcept nogil:
    """Replace each bucket's count by its start. Returns at least the largest count, and under twice it."""
    cdef uint32_t start = 0, size, joined = 0
    cdef Py_ssize_t digit
    for digit in range(n_digits):
        size = counts[digit]
        counts[digit] = start
        start += size
        joined |= size
    return joined


cdef void sort_roughly(Keyed* items, Keyed* spare, Py_ssize_t count) noexcept nogil:
    """Sort by leading digits until no item is more than FEW places from its own."""
    cdef uint32_t ends[1 << <int>MAX_DIGIT_BITS]
    cdef uint64_t least = items[0].key, most = least
    cdef Py_ssize_t i, digit, n_digits
    cdef uint32_t largest
    cdef int shift = 0
    for i in range(count):
        least, most = min(least, items[i].key), max(most, items[i].key)
    if least == most:
        return
    n_digits = min(2 * count, <Py_ssize_t>1 << <int>MAX_DIGIT_BITS)
    for i in range(5, -1, -1):
        shift += (((most - least) >> (shift + (1 << i) - 1)) >= <uint64_t>n_digits) << i
    n_digits = ((most - least) >> shift) + 1
    memset(ends, 0, n_digits * sizeof(uint32_t))
    for i in range(count):
        ends[(items[i].key - least) >> shift] += 1
    largest = count_to_starts(ends, n_digits)
    for i in range(count):
        digit = (items[i].key - least) >> shift
        spare[ends[digit]] = items[i]
        ends[digit] += 1
    memcpy(items, spare, count * sizeof(Keyed))
    if shift and largest > FEW:
        sort_buckets(items, spare, ends, n_digits)


cdef void sort_buckets(Keyed* items, Keyed* spare, const uint32_t* ends, Py_ssize_t n_digits) noexcept nogil:
    cdef uint32_t start = 0
    cdef Py_ssize_t digit
    for digit in range(n_digits):
        if ends[digit] - start > FEW:
            sort_roughly(items + start, spare, ends[digit] - start)
        start = ends[digit]


cdef void sort_keyed(Keyed* items, Keyed* spare, Py_ssize_t count) noexcept nogil:
    if count > FEW:
        sort_roughly(items, spare, count)
    insertion_sort(items, count)


cdef void sort_values(Keyed* cells, Keyed* ordered, Py_ssize_t count) noexcept nogil:
    """Sort cells that hold values into `ordered`, with keys. This spoils `cells`.

    Equal steps of the value fill the first buckets far more evenly than its leading bits would.
    """
    cdef uint32_t ends[2 << <int>MAX_DIGIT_BITS]
    cdef Py_ssize_t i, digit, n_digits = min(2 * count, <Py_ssize_t>2 << <int>MAX_DIGIT_BITS)
    cdef double value, least = INFINITY, most = -INFINITY, last = n_digits - 1
    for i in range(count):
        value = held_value(&cells[i])
        least, most = value if value < least else least, value if value > most else most
    if count < 2 or not 1e-300 < most - least < INFINITY:
        for i in range(count):
            ordered[i] = Keyed(sort_key(held_value(&cells[i])), cells[i].row, cells[i].label)
        sort_keyed(ordered, cells, count)
        return
    cdef double scale = (last - 1) / (most - least)
    memset(ends, 0, n_digits * sizeof(uint32_t))
    for i in range(count):
        value = (held_value(&cells[i]) - least) * scale
        digit = <Py_ssize_t>(value if value < last else last)  # So NaN comes last.
        cells[i].label |= digit << 1
        ends[digit] += 1
    cdef uint32_t largest = count_to_starts(ends, n_digits)
    for i in range(count):
        digit = cells[i].label >> 1
        ordered[ends[digit]] = Keyed(sort_key(held_value(&cells[i])), cells[i].row, cells[i].label & 1)
        ends[digit] += 1
    if largest > FEW:
        sort_buckets(ordered, cells, ends, n_digits)
    insertion_sort(ordered, count)


cdef uint32_t rank_keyed(
    const Keyed* items, Py_ssize_t count, Entry* entries, uint32_t* zero_rank
) noexcept nogil:
    """Turn sorted cells into entries, and return the number of distinct known values.

    If `zero_rank` is given, the column also holds zeros, which are not among the cells.
    """
    cdef uint64_t previous = 0, zero = sort_key(0.0)
    cdef uint32_t n_ranks = 0, n_negative = 0, rank
    cdef bint has_zeros = zero_rank != NULL
    cdef Py_ssize_t i
    for i in range(count):
        if items[i].key == <uint64_t>-1:
            rank = MISSING_RANK
        else:
            n_ranks += items[i].key != previous
            previous = items[i].key
            n_negative = n_ranks if previous < zero else n_negative
            rank = n_ranks - 1 + (has_zeros & (previous > zero))
        entries[i] = Entry(items[i].row, 2 * rank + items[i].label)
    if has_zeros:
        zero_rank[0] = n_negative
    return n_ranks + has_zeros
