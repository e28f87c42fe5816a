from libc.stdint cimport uint64_t


cdef inline uint64_t hashed(uint64_t word) noexcept nogil:
    """Fibonacci hashing. The leading bits of the result are the best mixed."""
    return (word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL
