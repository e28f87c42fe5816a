from ..data.entry cimport Entry
from ..data.workspace cimport Workspace
from .collectors cimport ScanInputs


cdef int interleave_residuals(Workspace* work, ScanInputs* scan) except -1 nogil
cdef void add_squares_by_row(const ScanInputs* scan, const Entry* entries, Py_ssize_t count) noexcept nogil
