from ..data.node cimport Columns
from ..data.workspace cimport Workspace


cdef int bound_random_cuts(Workspace* work, Columns columns, double* bounds) except -1 nogil
