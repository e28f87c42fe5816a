from libc.stdint cimport int32_t, uint32_t

from ..data.node cimport Columns
from ..data.workspace cimport Workspace


cdef struct CountedCut:
    double gain
    int32_t column
    uint32_t low_rank
    uint32_t high_rank


cdef int best_counted_cuts(Workspace* work, Columns slots) except -1 nogil
