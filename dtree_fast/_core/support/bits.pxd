from libc.stdint cimport uint64_t


cdef extern from "support/bits.h" nogil:  # Of a word that is not zero.
    int lowest_bit(uint64_t word)
    int highest_bit(uint64_t word)
