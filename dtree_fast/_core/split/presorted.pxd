from ..data.node cimport Span
from ..data.workspace cimport Workspace


cdef double best_plain_cut(Workspace* work, Span columns, double* peaks) except? -2 nogil
cdef Py_ssize_t widest_pair(const Workspace* work, Span columns) noexcept nogil
