from libc.stdint cimport int32_t, uint32_t

from ..data.node cimport Groups
from ..data.workspace cimport Workspace


cdef struct Atom:  # One value of a column, just before or after which the best cut may lie.
    double bound  # Neither of those cuts gains more.
    double value  # NaN if it has a pure bucket to itself, so that its code identifies it.
    uint32_t code
    int32_t position  # The column's place among those searched.


cdef int group_levels(Workspace* work, int32_t column, Groups* result) except -1 nogil
cdef int group_around(
    Workspace* work, int32_t column, const Atom* atoms, Py_ssize_t n_atoms, Groups* result
) except -1 nogil
cdef int group_at_threshold(Workspace* work, int32_t column, double threshold, Groups* result) except -1 nogil
