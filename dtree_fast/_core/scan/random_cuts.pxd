from ..data.node cimport Columns
from ..data.workspace cimport Workspace


cdef enum Found:
    NOTHING
    BOUNDS
    GAINS  # The bounds of the ordered columns are their gains.


cdef int bound_random_cuts(Workspace* work, Columns columns, double* bounds) except -1 nogil
