from ..data.state cimport Candidate, Work


cdef bint has_near_tie(const Work* work) noexcept nogil
cdef const Candidate* choose(const Work* work) noexcept nogil
