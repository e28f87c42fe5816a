from .collectors cimport Scan
from ..data.state cimport Entry, Work


cdef int interleave_residuals(Work* work, Scan* scan) except -1 nogil
cdef void add_squares_by_row(const Scan* scan, const Entry* entries, Py_ssize_t count) noexcept nogil
