from ..data.node cimport Span
from ..data.workspace cimport Workspace
from .candidates cimport Candidate

cdef enum:
    MAX_SURROGATES = 5
    UNPLACED = 2  # The side of a row that lacks the primary split's value.


cdef struct Primary:
    int column
    double weights[2]  # Of the rows that it sends each way.
    bint places_all


cdef int search_surrogates(Workspace* work, void* primary_split, Span columns) except -1 nogil
cdef bint take_best_surrogate(Workspace* work, Candidate* best) noexcept nogil
