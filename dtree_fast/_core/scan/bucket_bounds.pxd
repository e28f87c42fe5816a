from ..data.params cimport Formula
from ..data.workspace cimport Workspace
from .buckets cimport MAX_BUCKET_CLASSES, MAX_WIDTH, Buckets
from .limits cimport LeafLimits


cdef struct Bounding:  # What is needed to judge the cuts of one node from running totals.
    Formula formula
    Py_ssize_t width
    Py_ssize_t n_totals  # The sums, from TOTAL on, that make the gain: one, or one for each of 3+ classes.
    bint has_classes
    LeafLimits limits
    double whole[<int>MAX_WIDTH]  # The sums of all the node's rows.
    double means[<int>MAX_BUCKET_CLASSES]
    double factors[<int>MAX_BUCKET_CLASSES]  # Turn a squared gain into the criterion's, or a bound on it.
    double centre
    double cost
    double safe_weight  # The sums of a lighter side are too rough to give its gain.
    double weight_error  # The most that rounding may have moved each kind of sum.
    double total_error
    double squares_error
    double slack  # The most by which a gain from these sums is wrong, beside a small share of it.
    double floor  # Below the gain of some allowed cut, by more than any bound can be rounded down.
    const double* missing  # The sums of the column's missing rows, or NULL if it has none.


cdef bint start_bounding(const Workspace* work, const Buckets* buckets, Bounding* node) noexcept nogil
cdef double estimated_gain(const Bounding* node, const double* left) noexcept nogil
cdef void raise_floor(Bounding* node, const double* left) noexcept nogil
cdef double bound_cuts(
    const Bounding* node, const double* start, const double* end, bint is_pure
) noexcept nogil
cdef double bound_subsets(const Bounding* node, const double* sums, Py_ssize_t n_buckets) noexcept nogil
