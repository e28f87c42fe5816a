from libc.stdint cimport int32_t

from ..data.node cimport Groups
from ..data.workspace cimport Workspace
from .limits cimport LeafLimits


cdef struct GroupOrder:  # Some groups in a row: `count` of them from `first`, wrapping round.
    const int32_t* groups  # NULL for their own order.
    Py_ssize_t first
    Py_ssize_t count


cdef struct CutGains:  # Of the cut after each group of an order. A forbidden cut has -inf.
    const double* gains
    const double* predictions  # If constrained: the left side's, then the right's, for each cut.
    double best
    double unlimited_best  # As if there were no limits.
    double whole  # The cost of all the order's groups together.
    Py_ssize_t n_allowed  # By the limits on size.


cdef int score_cuts(
    Workspace* work, const Groups* groups, GroupOrder order, LeafLimits limits, CutGains* result
) except -1 nogil


cdef inline Py_ssize_t group_at(const Groups* groups, GroupOrder order, Py_ssize_t i) noexcept nogil:
    i += order.first
    i -= groups.count if i >= groups.count else 0
    return i if order.groups == NULL else order.groups[i]
