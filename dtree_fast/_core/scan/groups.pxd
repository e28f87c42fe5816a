from ..data.state cimport Groups, View, Work


cdef int group_view(Work* work, View* view, Groups* result) except -1 nogil


cdef inline double group_weight(const Groups* groups, Py_ssize_t group) noexcept nogil:
    cdef double weight = 0
    cdef Py_ssize_t at
    for at in range(groups.starts[group], groups.starts[group + 1]):
        weight += groups.items[at].weight
    return weight
