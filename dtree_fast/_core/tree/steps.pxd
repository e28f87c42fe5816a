from libc.stdint cimport int32_t, uint8_t

from .layout cimport Records
from ..support.memory cimport Vector
from ..data.table cimport Cells


cdef struct Steps:  # A tree packed for speed.
    Records tree
    Vector steps
    Vector flags
    Vector level_bits
    uint8_t all_flags
    int first_stride
    int stride  # Levels between looks at which rows have arrived.


cdef int pack_steps(Records tree, const int32_t* places, Steps* packed) except -1
cdef void release_steps(Steps* packed) noexcept
cdef void find_stops(
    const Steps* packed, const Cells* cells, const Cells* source, Py_ssize_t source_row,
    Py_ssize_t* stops,
) noexcept nogil
