from libc.stdint cimport int32_t

from .state cimport Candidate, Work


cdef struct Columns:  # A range of columns, or of a list of them.
    const int32_t* listed
    Py_ssize_t first
    Py_ssize_t end


cdef int search_columns(Work* work, Columns columns) except -1 nogil
cdef const Candidate* choose(const Work* work) noexcept nogil
