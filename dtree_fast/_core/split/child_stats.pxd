# One side of a split in the making: a tally for every output, in one block that can be copied.

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from ..scan.general cimport Limits
from ..scan.groups cimport group_weight
from ..criteria.impurity cimport reaches
from ..data.state cimport Groups, Work
from ..criteria.accumulators cimport Gauge, Tally, add_items, cost_of, gauge_of, is_barren


cdef struct Side:
    Tally* tallies  # Their states follow them.
    double cost
    double weight
    Py_ssize_t rows


cdef inline Py_ssize_t side_words(const Work* work) noexcept nogil:
    return work.plan.n_outputs * (sizeof(Tally) // sizeof(double)) + work.site.state_size


cdef inline Gauge side_gauge(const Work* work, const Side* side, Py_ssize_t output) noexcept nogil:
    return gauge_of(work, output, <double*>(side.tallies + work.plan.n_outputs))


cdef inline Side empty_side(const Work* work, double* block) noexcept nogil:
    memset(block, 0, side_words(work) * sizeof(double))
    return Side(<Tally*>block, 0, 0, 0)


cdef inline Side copied_side(const Work* work, Side side, double* block) noexcept nogil:
    memcpy(block, side.tallies, side_words(work) * sizeof(double))
    side.tallies = <Tally*>block
    return side


cdef inline void add_group(
    const Work* work, Side* side, const Groups* groups, Py_ssize_t group
) noexcept nogil:
    cdef Py_ssize_t output
    cdef Gauge gauge
    side.cost = 0
    side.rows += groups.groups[group].n_rows
    if work.plan.min_leaf_weight > 0:
        side.weight += group_weight(groups, group)
    for output in range(work.plan.n_outputs):
        gauge = side_gauge(work, side, output)
        add_items(&gauge, &side.tallies[output], groups, output * groups.count + group)
        side.cost += cost_of(&gauge, &side.tallies[output])


cdef inline double split_gain(
    const Work* work, const Side* left, const Side* right, Limits limits, double whole
) noexcept nogil:
    """The gain of a finished split, or -inf if it is forbidden."""
    cdef Py_ssize_t output
    cdef Gauge of_left, of_right
    if min(left.rows, right.rows) < limits.rows:
        return -INFINITY
    if not reaches(min(left.weight, right.weight), limits.weight):
        return -INFINITY
    for output in range(work.plan.n_outputs):
        of_left, of_right = side_gauge(work, left, output), side_gauge(work, right, output)
        if is_barren(&of_left, &left.tallies[output]) or is_barren(&of_right, &right.tallies[output]):
            return -INFINITY
    return whole - left.cost - right.cost
