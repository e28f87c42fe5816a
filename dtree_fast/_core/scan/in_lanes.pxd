from .collectors cimport Scan
from ..data.state cimport Columns, Work


cdef void find_peaks_in_lanes(
    const Work* work, const Scan* scan, Columns columns, Columns picked, Py_ssize_t min_rows,
    bint checks_ranks, double* peaks,
) noexcept nogil
