from .general cimport Cut
from .collectors cimport Widest
from ..data.state cimport View, Work


cdef bint scans_exactly(const Work* work) noexcept nogil
cdef double bound_slack(const Work* work) noexcept nogil
cdef double peak_gain(
    Work* work, const View* view, double min_weight, double floor
) except? -2 nogil
cdef int locate_cut(Work* work, const View* view, double min_weight, Cut* cut) except -1 nogil
cdef int locate_widest(Work* work, const View* view, Widest* widest) except -1 nogil
