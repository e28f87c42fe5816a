from ..data.state cimport Columns, Work


cdef double settle_columns(Work* work, Columns columns, double* peaks) except? -2 nogil
cdef Py_ssize_t widest_pair(const Work* work, Columns columns) noexcept nogil
