from ..scan.general cimport Cut, Gains, Limits, Order
from ..data.state cimport Candidate, Groups, View, Work


cdef void describe_cut(
    const Work* work, const View* view, const Cut* cut, Candidate* candidate
) noexcept nogil
cdef void describe_group_cut(
    const Groups* groups, Py_ssize_t last_left, Candidate* candidate
) noexcept nogil
cdef void offer_gains(
    const Groups* groups, Order order, const Gains* gains, Py_ssize_t first_place, Cut* cut
) noexcept nogil
cdef int best_threshold(Work* work, View* view, Candidate* candidate) except -1 nogil
