from .state cimport Candidate, Columns, Work


cdef int search_columns(Work* work, Columns columns) except -1 nogil
cdef bint has_near_tie(const Work* work) noexcept nogil
cdef const Candidate* choose(const Work* work) noexcept nogil
