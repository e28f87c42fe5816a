from .state cimport Candidate, View, Work


cdef int best_multiway(Work* work, View* view, Candidate* candidate) except -1 nogil
cdef const Candidate* choose_by_information(
    const Work* work, const Candidate* candidates, Py_ssize_t count
) noexcept nogil


cdef inline double epsilon() noexcept nogil:
    """C4.5 counts weights, in rows, and gains, in bits a row, as equal within this."""
    return 1e-6
