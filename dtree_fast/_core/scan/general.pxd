from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t

from ..data.state cimport MISSING_RANK, Groups, Work


cdef struct Order:  # Some groups in a row: `count` of them from `first`, wrapping round.
    const int32_t* groups  # NULL for their own order.
    Py_ssize_t first
    Py_ssize_t count


cdef struct Limits:  # What each side of a cut must have.
    Py_ssize_t rows
    double weight
    int sign  # The direction in which predictions must not fall, or 0.


cdef struct Cut:  # The best cut offered so far.
    double floor  # Lower gains are of no interest.
    double tolerance
    double gain
    Py_ssize_t place  # -1 until one is taken.
    uint32_t gap
    bint by_gap


cdef struct Gains:  # Of the cut after each group of an order. A forbidden cut has -inf.
    const double* gains
    const double* predictions  # If constrained: the left side's, then the right's, for each cut.
    double best
    double unlimited_best  # As if there were no limits.
    double whole  # The cost of all the order's groups together.
    Py_ssize_t n_allowed  # By the limits on size.


cdef int score_cuts(
    Work* work, const Groups* groups, Order order, Limits limits, Gains* result
) except -1 nogil


cdef inline Py_ssize_t group_at(const Groups* groups, Order order, Py_ssize_t i) noexcept nogil:
    i += order.first
    i -= groups.count if i >= groups.count else 0
    return i if order.groups == NULL else order.groups[i]


cdef inline Cut no_cut(double floor, double tolerance, bint by_gap) noexcept nogil:
    return Cut(floor, tolerance, -INFINITY, -1, 0, by_gap)


cdef inline uint32_t gap_between(uint32_t low_rank, uint32_t high_rank) noexcept nogil:
    return 0 if high_rank == MISSING_RANK or low_rank == MISSING_RANK else high_rank - low_rank


cdef inline void offer(Cut* cut, double gain, Py_ssize_t place, uint32_t gap) noexcept nogil:
    """Ties go to the widest gap, then to the first place."""
    gap *= cut.by_gap
    if gain < cut.floor or gain < cut.gain - cut.tolerance:
        return
    if gain > cut.gain + cut.tolerance or gap > cut.gap or (gap == cut.gap and place < cut.place):
        cut.gain, cut.place, cut.gap = gain, place, gap


cdef inline bint keeps_order(const Work* work, int sign, double left, double right) noexcept nogil:
    """Whether two children's predictions obey their column's monotonic constraint."""
    cdef double slack = 4e-16 * (abs(left) + abs(right))
    return (
        min(left, right) + slack >= work.site.task.lower
        and max(left, right) - slack <= work.site.task.upper
        and sign * (left - right) <= slack
    )
