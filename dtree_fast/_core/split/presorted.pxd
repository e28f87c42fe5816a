from ..data.node cimport Columns
from ..data.workspace cimport Workspace


cdef double best_plain_cut(Workspace* work, Columns columns, double* peaks) except? -2 nogil
cdef Py_ssize_t widest_pair(const Workspace* work, Columns columns) noexcept nogil
