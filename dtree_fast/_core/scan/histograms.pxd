from libc.stdint cimport int32_t, uint32_t

from ..data.node cimport Span
from ..data.workspace cimport Workspace


cdef struct DiscreteCut:
    double gain
    int32_t column
    uint32_t low_rank
    uint32_t high_rank


cdef int best_discrete_cuts(Workspace* work, Span indices) except -1 nogil
