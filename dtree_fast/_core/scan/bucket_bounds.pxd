from ..data.params cimport Formula
from ..data.workspace cimport Workspace
from .buckets cimport MAX_BUCKET_CLASSES, MAX_WIDTH, Buckets
from .limits cimport LeafLimits


cdef struct Bounding:  # What is needed to judge the cuts of one node from running totals.
    Formula formula
    Py_ssize_t width
    Py_ssize_t n_totals  # Sums from TOTAL on whose excess makes the gain.
    bint has_classes
    LeafLimits limits
    double whole[<int>MAX_WIDTH]
    double means[<int>MAX_BUCKET_CLASSES]
    double factors[<int>MAX_BUCKET_CLASSES]  # They make a squared gain the criterion's, or a bound on it.
    double centre
    double cost
    double safe_weight  # The sums of a lighter side are too rough to give its gain.
    double weight_error
    double total_error
    double squares_error
    double slack  # The most by which a gain from these sums is wrong, beside a small share of it.
    double floor  # Some allowed cut gains at least this, even if a rival's bound was rounded down.
    const double* missing  # The sums of the column's missing rows, or NULL if it has none.


cdef bint start_bounding(const Workspace* work, const Buckets* buckets, Bounding* node) noexcept nogil
cdef double rough_gain(const Bounding* node, const double* left) noexcept nogil
cdef void raise_floor(Bounding* node, const double* left) noexcept nogil
cdef double bound_cuts(
    const Bounding* node, const double* start, const double* end, bint is_pure
) noexcept nogil
cdef double bound_subsets(const Bounding* node, const double* sums, Py_ssize_t n_buckets) noexcept nogil
