from .cuts cimport Cut
from .state cimport View, Work


cdef bint is_countable(const Work* work) noexcept nogil
cdef double peak_gain(
    Work* work, const View* view, Py_ssize_t min_rows, double floor
) except? -2 nogil
cdef int locate_cut(Work* work, const View* view, Py_ssize_t min_rows, Cut* cut) except -1 nogil
cdef double weighted_bound(Work* work, const View* view) except? -2 nogil
