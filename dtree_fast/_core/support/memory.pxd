# Allocation without the GIL. Failure raises MemoryError.

from libc.stdlib cimport free, realloc


cdef extern from * nogil:
    """
    /* As NumPy does: faulting in small pages would take a tenth of the time of a large tree. */
    #ifdef __linux__
    #include <sys/mman.h>
    #define prefer_huge_pages(block, n_bytes) \
        madvise((void*)((size_t)(block) & ~(size_t)4095), n_bytes + ((size_t)(block) & 4095), MADV_HUGEPAGE)
    #else
    #define prefer_huge_pages(block, n_bytes)
    #endif
    """
    void prefer_huge_pages(void* block, size_t n_bytes)


cdef extern from "support/bits.h" nogil:
    void prefetch(const void* address)


cdef struct Vector:
    void* data
    Py_ssize_t size
    Py_ssize_t capacity


cdef inline void prefetch_at(const void* start, Py_ssize_t n_bytes) noexcept nogil:
    """The place may lie outside the block."""
    prefetch(<const void*>(<size_t>start + <size_t>n_bytes))


cdef inline int reallocate(void* pointer, size_t n_bytes) except -1 nogil:
    """Resize the block that `pointer` points to. On failure the old block stays valid."""
    cdef void* block = realloc((<void**>pointer)[0], n_bytes + 1)
    if block == NULL:
        with gil:
            raise MemoryError(f"Could not allocate {n_bytes:,} bytes.")
    (<void**>pointer)[0] = block
    if n_bytes >= 1 << 22:
        prefer_huge_pages(block, n_bytes)
    return 0


cdef inline void* reserve(Vector* vector, Py_ssize_t count, size_t item_size) except NULL nogil:
    """Make room for `count` items in all, and return the first."""
    if count >= vector.capacity:
        count = max(count + 1, 2 * vector.capacity, 16)
        reallocate(&vector.data, count * item_size)
        vector.capacity = count
    return vector.data


cdef inline double* reserve_aligned(Vector* vector, Py_ssize_t count) except NULL nogil:
    """Room for `count` doubles that start on a cache line."""
    return <double*>(<size_t>reserve(vector, count + 8, sizeof(double)) + 63 & ~<size_t>63)


cdef inline void* append(Vector* vector, Py_ssize_t count, size_t item_size) except NULL nogil:
    """Add `count` uninitialised items, and return the first of them."""
    cdef char* first = <char*>reserve(vector, vector.size + count, item_size)
    vector.size += count
    return first + (vector.size - count) * item_size


cdef inline void release(Vector* vector) noexcept nogil:
    free(vector.data)
    vector.data = NULL
    vector.size = vector.capacity = 0
