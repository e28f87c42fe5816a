from libc.stdint cimport uint64_t


cdef inline uint64_t hashed(uint64_t word) noexcept nogil:
    """Fibonacci hashing. The leading bits of the result are the best mixed."""
    return (word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t random_bits(uint64_t seed, uint64_t salt) noexcept nogil:
    """SplitMix64. The result depends on the arguments alone, so threads cannot change it."""
    seed += (salt + 1) * 0x9E3779B97F4A7C15ULL
    seed = (seed ^ (seed >> 30)) * 0xBF58476D1CE4E5B9ULL
    seed = (seed ^ (seed >> 27)) * 0x94D049BB133111EBULL
    return seed ^ (seed >> 31)
