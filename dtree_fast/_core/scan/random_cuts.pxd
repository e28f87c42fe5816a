from ..data.state cimport Columns, Work


cdef int bound_drawn_cuts(Work* work, Columns columns, double* bounds) except -1 nogil
