from libc.stdint cimport int32_t, uint32_t

from ..tree.layout cimport Branch, Split
from ..data.state cimport Columns, Work


cdef struct Part:  # One child's rows, or after the last child, those that go to all.
    Py_ssize_t start
    Py_ssize_t n_rows
    Py_ssize_t first_entry
    Py_ssize_t n_entries
    double weight


cdef struct Division:
    const Split* split
    const Branch* branches
    uint32_t low_rank  # The highest rank that a threshold sends left.
    int32_t missing_part
    Py_ssize_t n_parts
    Part* parts
    bint is_binary  # Rows are marked in `sides`, not in `children`.


cdef int mark_rows(Work* work, Division* division) except -1 nogil
cdef void weigh_parts(const Work* work, Division* division) noexcept nogil
cdef int partition_rows(Work* work, Division* division) except -1 nogil
cdef int partition_columns(Work* work, const Division* division, Columns columns) except -1 nogil
