from ..data.node cimport ColumnView
from ..data.workspace cimport Workspace
from .collectors cimport Widest
from .ties cimport BestCut


cdef bint scans_exactly(const Workspace* work) noexcept nogil
cdef double bound_slack(const Workspace* work) noexcept nogil
cdef double peak_gain(
    Workspace* work, const ColumnView* view, double min_weight, double floor
) except? -2 nogil
cdef int locate_cut(Workspace* work, const ColumnView* view, double min_weight, BestCut* cut) except -1 nogil
cdef int locate_widest(Workspace* work, const ColumnView* view, Widest* widest) except -1 nogil
