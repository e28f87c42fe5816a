from .cuts cimport Cut
from .state cimport Columns, View, Work


cdef enum Scanner:
    NO_SCANNER
    SQUARES
    TWO_GINI
    TWO_ENTROPY
    MANY_GINI
    MANY_ENTROPY
    OUTPUTS
    WEIGHTED_SQUARES
    WEIGHTED_TWO
    WEIGHTED_GINI
    WEIGHTED_ENTROPY


cdef bint scans_exactly(const Work* work) noexcept nogil
cdef double bound_slack(const Work* work) noexcept nogil
cdef double peak_gain(
    Work* work, const View* view, double min_weight, double floor
) except? -2 nogil
cdef int locate_cut(Work* work, const View* view, double min_weight, Cut* cut) except -1 nogil
cdef double settle_columns(Work* work, Columns columns, double* peaks) except? -2 nogil
