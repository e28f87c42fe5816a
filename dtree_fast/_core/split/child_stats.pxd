# One child of a split in the making: an accumulator for each output, side by side so as to be copied.

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from ..criteria.criterion cimport Accumulator, Measuring, add_group, measuring
from ..data.node cimport Groups, group_weight
from ..data.workspace cimport Workspace
from ..scan.limits cimport LeafLimits, allows_leaf


cdef struct ChildStats:
    Accumulator* outputs  # Their states follow them.
    double cost
    double weight
    Py_ssize_t rows


cdef inline Py_ssize_t child_words(const Workspace* work) noexcept nogil:
    return work.data.n_outputs * (sizeof(Accumulator) // sizeof(double)) + work.node.state_size


cdef inline Measuring measuring_child(
    const Workspace* work, const ChildStats* child, Py_ssize_t output
) noexcept nogil:
    return measuring(work.node, output, <double*>(child.outputs + work.data.n_outputs))


cdef inline ChildStats empty_child(const Workspace* work, double* space) noexcept nogil:
    memset(space, 0, child_words(work) * sizeof(double))
    return ChildStats(<Accumulator*>space, 0, 0, 0)


cdef inline ChildStats copied_child(const Workspace* work, ChildStats child, double* space) noexcept nogil:
    memcpy(space, child.outputs, child_words(work) * sizeof(double))
    child.outputs = <Accumulator*>space
    return child


cdef inline void join_group(
    const Workspace* work, ChildStats* child, const Groups* groups, Py_ssize_t group
) noexcept nogil:
    cdef Py_ssize_t output
    cdef Measuring on
    child.cost = 0
    child.rows += groups.groups[group].n_rows
    if work.params.min_leaf_weight > 0:
        child.weight += group_weight(groups, group)
    for output in range(work.data.n_outputs):
        on = measuring_child(work, child, output)
        child.cost += add_group(work, &on, &child.outputs[output], groups, output * groups.count + group)


cdef inline double split_gain(
    const Workspace* work, const ChildStats* left, const ChildStats* right, LeafLimits limits, double whole
) noexcept nogil:
    """The gain of a finished split, or -inf if it is forbidden."""
    cdef Py_ssize_t output
    if not allows_leaf(limits, min(left.rows, right.rows), min(left.weight, right.weight)):
        return -INFINITY
    for output in range(work.data.n_outputs):
        if left.outputs[output].is_forbidden or right.outputs[output].is_forbidden:
            return -INFINITY
    return whole - left.cost - right.cost
