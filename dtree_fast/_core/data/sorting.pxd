from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from .entry cimport Entry


cdef struct Keyed:  # A cell to be sorted.
    uint64_t key
    uint32_t row
    uint32_t label


cdef inline uint64_t sort_key(double value) noexcept nogil:
    """An integer in the order of the floats. Zeros are equal, and so are NaNs, which come last."""
    cdef uint64_t bits
    cdef double canonical = value + 0.0
    memcpy(&bits, &canonical, 8)
    bits ^= -(bits >> 63) | 0x8000000000000000ULL
    return bits if value == value else <uint64_t>-1


cdef inline uint32_t float_key(float value) noexcept nogil:
    """An integer in the order of the floats, other than NaN. Zeros are equal."""
    cdef uint32_t bits
    cdef float canonical = value + <float>0
    memcpy(&bits, &canonical, 4)
    return bits ^ (-(bits >> 31) | 0x80000000U)


cdef inline void hold_value(Keyed* cell, double value) noexcept nogil:
    memcpy(&cell.key, &value, 8)


cdef inline double held_value(const Keyed* cell) noexcept nogil:
    cdef double value
    memcpy(&value, &cell.key, 8)
    return value


cdef void sort_keyed(Keyed* items, Keyed* spare, Py_ssize_t count) noexcept nogil
cdef void sort_words(uint64_t* words, uint64_t* spare, Py_ssize_t count, int tail_bits) noexcept nogil
cdef void sort_values(Keyed* cells, Keyed* ordered, Py_ssize_t count) noexcept nogil
cdef uint32_t rank_keyed(
    const Keyed* items, Py_ssize_t count, Entry* entries, uint32_t* zero_rank
) noexcept nogil
