"""Stable radix sorts, which need no GIL. NumPy's sort is several times slower on some processors."""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ..support.bits cimport highest_bit
from ..support.memory cimport reallocate
from .entry cimport MISSING_RANK, Entry, new_entry

import numpy as np

cdef enum:
    FEW = 20  # Up to so many items are sorted by insertion.
    MAX_DIGIT_BITS = 11
    MAX_DIGITS = 1 << MAX_DIGIT_BITS
    CACHED_WORDS = 1 << 20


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


cdef inline void deal(
    const uint64_t* words, uint64_t* dealt, Py_ssize_t count, uint32_t* counts, int shift, int n_bits
) noexcept nogil:
    """One pass of a radix sort. It leaves each digit's end in `counts`."""
    cdef Py_ssize_t i
    cdef uint64_t word, mask = (1 << n_bits) - 1
    cdef uint32_t* end
    count_to_starts(counts, 1 << n_bits)
    for i in range(count):
        word = words[i]
        end = &counts[(word >> shift) & mask]
        dealt[end[0]] = word
        end[0] += 1


cdef inline void sort_by_digits(
    uint64_t* words, uint64_t* spare, Py_ssize_t count, int shift, int n_bits, int n_digits
) noexcept nogil:
    """Sort by up to three digits that start at bit `shift`, the last digit first."""
    cdef uint32_t counts[3][<int>MAX_DIGITS]
    cdef uint64_t word, mask = (1 << n_bits) - 1
    cdef Py_ssize_t i
    cdef int digit
    for digit in range(n_digits):
        memset(counts[digit], 0, sizeof(uint32_t) << n_bits)
    for i in range(count):
        word = words[i] >> shift
        for digit in range(n_digits):
            counts[digit][(word >> digit * n_bits) & mask] += 1
    for digit in range(n_digits):
        deal(words, spare, count, counts[digit], shift + digit * n_bits, n_bits)
        words, spare = spare, words
    if n_digits & 1:
        memcpy(spare, words, count * sizeof(uint64_t))


cdef int sort_leading_bits(
    uint64_t* words, uint64_t* spare, Py_ssize_t count, uint64_t varying
) noexcept nogil:
    """Sort by the highest of the `varying` bits, and return the lowest that was used.

    Words that fit the cache take up to three digits, and whole numbers often need fewer. Other words
    take one, and so fall into runs that do fit.
    """
    cdef int top = highest_bit(varying) + 1, n_varying = top - highest_bit(varying & -varying)
    cdef int n_bits = min(highest_bit(count), <int>MAX_DIGIT_BITS)
    cdef int n_digits = min((n_varying - 1) // n_bits + 1, 3 if count <= CACHED_WORDS else 1)
    n_bits = min(n_bits, (n_varying - 1) // n_digits + 1)
    cdef int shift = max(top - n_digits * n_bits, 0)
    if n_digits == 3:  # A constant argument gives each case loops of its own.
        sort_by_digits(words, spare, count, shift, n_bits, 3)
    elif n_digits == 2:
        sort_by_digits(words, spare, count, shift, n_bits, 2)
    else:
        sort_by_digits(words, spare, count, shift, n_bits, 1)
    return shift


cdef void sort_words(uint64_t* words, uint64_t* spare, Py_ssize_t count, int tail_bits) noexcept nogil:
    """Sort words whose last `tail_bits` bits already rise."""
    cdef uint64_t word, varying = 0
    cdef Py_ssize_t i, place, start = 0
    if count <= FEW:
        for i in range(1, count):
            word, place = words[i], i
            while place and words[place - 1] > word:
                words[place] = words[place - 1]
                place -= 1
            words[place] = word
        return
    for i in range(count):
        varying |= words[i] ^ words[0]
    varying = varying >> tail_bits << tail_bits
    if varying == 0:
        return
    cdef int shift = sort_leading_bits(words, spare, count, varying)
    i = 1 if varying >> shift << shift != varying else count
    while i < count:  # Find the runs that agree in those bits and are still out of order.
        if words[i - 1] > words[i]:
            start, word = i - 1, words[i] >> shift
            while start and words[start - 1] >> shift == word:
                start -= 1
            while i < count and words[i] >> shift == word:
                i += 1
            sort_words(words + start, spare, i - start, tail_bits)
        i += 1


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
        entries[i] = new_entry(items[i].row, rank, items[i].label)
    if has_zeros:
        zero_rank[0] = n_negative
    return n_ranks + has_zeros


def argsort(values):
    """The stable order of a 1-D array of numbers, with NaN last."""
    cdef bint is_float = values.dtype.kind == "f"
    cdef uint64_t sign = <uint64_t>(values.dtype.kind == "i") << 63
    wide = np.ascontiguousarray(values, "f8" if is_float else "i8" if sign else "u8")
    cdef const uint64_t[::1] words = wide.view(np.uint64)
    cdef Py_ssize_t i, count = words.shape[0]
    result = np.empty(count, np.intp)
    cdef Py_ssize_t[::1] order = result
    cdef Keyed* items = NULL
    reallocate(&items, 2 * count * sizeof(Keyed))
    with nogil:
        for i in range(count):
            items[i] = Keyed(words[i], i, 0)
            items[i].key = sort_key(held_value(&items[i])) if is_float else words[i] ^ sign
        sort_keyed(items, items + count, count)
        for i in range(count):
            order[i] = items[i].row
    free(items)
    return result


def sort(values):
    """A sorted copy, as float64, of a 1-D array of floats. NaN comes last."""
    result = np.array(values, np.float64)
    cdef uint64_t[::1] words = result.view(np.uint64)
    cdef uint64_t[::1] spare = np.empty_like(words)
    cdef Py_ssize_t i
    cdef Keyed cell
    with nogil:
        for i in range(words.shape[0]):
            cell.key = words[i]
            words[i] = sort_key(held_value(&cell))
        sort_words(&words[0], &spare[0], words.shape[0], 0)
        for i in range(words.shape[0]):  # The reverse of `sort_key`.
            words[i] ^= (words[i] >> 63) - 1 | 0x8000000000000000ULL
    return result
