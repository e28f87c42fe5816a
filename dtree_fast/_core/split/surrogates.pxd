from ..data.state cimport Candidate, Columns, Work

cdef enum:
    MAX_SURROGATES = 5
    UNPLACED = 2  # The side of a row that lacks the primary split's value.


cdef struct Primary:
    int column
    double weights[2]  # Of the rows that it sends each way.
    bint places_all


cdef int search_surrogates(Work* work, const Primary* primary, Columns columns) except -1 nogil
cdef const Candidate* take_best_surrogate(Work* work) noexcept nogil
