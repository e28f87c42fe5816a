# The stable partition of a column, four entries at a time.

from libc.stdint cimport uint8_t

from ..data.entry cimport Entry
from ..data.node cimport Span
from ..data.rows cimport NodeRows


cdef extern from "split/partition_avx2.h":
    enum: CAN_SHUFFLE

cdef void shuffle_in_two(Entry* entries, Py_ssize_t count, const uint8_t* sides, Entry* spare) noexcept nogil
cdef void shuffle_columns(const NodeRows* rows, Span columns) noexcept nogil
