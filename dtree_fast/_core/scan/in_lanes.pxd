from ..data.node cimport Span
from ..data.workspace cimport Workspace
from .collectors cimport ScanInputs


cdef void find_peaks_in_lanes(
    const Workspace* work, const ScanInputs* scan, Span columns, Span picked, Py_ssize_t min_rows,
    bint checks_ranks, double* peaks,
) noexcept nogil
