from libc.stdint cimport int32_t, uint32_t

from ..data.node cimport Groups
from ..data.workspace cimport Workspace


cdef struct Atom:  # Some cells of one value, beside which a cut may win.
    double bound
    double value  # NaN if they are all the cells of a pure bucket.
    uint32_t code
    int32_t slot


cdef int group_levels(Workspace* work, int32_t column, Groups* result) except -1 nogil
cdef int group_around(
    Workspace* work, int32_t column, const Atom* atoms, Py_ssize_t n_atoms, Groups* result
) except -1 nogil
cdef int group_at_threshold(Workspace* work, int32_t column, double threshold, Groups* result) except -1 nogil
