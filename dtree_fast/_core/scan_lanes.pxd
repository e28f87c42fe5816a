from .sinks cimport Scan
from .state cimport Columns, Entry, Work


cdef void find_peaks_in_lanes(
    const Work* work, const Scan* scan, Columns columns, Columns picked, Py_ssize_t min_rows, double* peaks
) noexcept nogil
cdef void add_squares_by_row(const Scan* scan, const Entry* entries, Py_ssize_t count) noexcept nogil
