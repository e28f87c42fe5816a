# Splits that wait for their turn in best-first growth, as a heap.

from libc.stdint cimport int32_t, uint32_t

from ..tree.layout cimport Split
from ..support.memory cimport Vector, append
from ..data.state cimport Task


cdef struct Decision:  # A node, and the split that it is to get.
    Task task
    Split split
    double tolerance
    double middle
    uint32_t low_rank
    int32_t missing_child
    int32_t n_children


cdef inline bint goes_first(const Decision* one, const Decision* other) noexcept nogil:
    cdef double lead = one.split.improvement - other.split.improvement
    if abs(lead) <= max(one.tolerance, other.tolerance):
        return one.task.node < other.task.node
    return lead > 0


cdef inline int push_decision(Vector* heap, const Decision* decision) except -1 nogil:
    append(heap, 1, sizeof(Decision))
    cdef Decision* items = <Decision*>heap.data
    cdef Py_ssize_t place = heap.size - 1
    while place and goes_first(decision, &items[(place - 1) // 2]):
        items[place] = items[(place - 1) // 2]
        place = (place - 1) // 2
    items[place] = decision[0]
    return 0


cdef inline Decision pop_decision(Vector* heap) noexcept nogil:
    cdef Decision* items = <Decision*>heap.data
    cdef Decision first = items[0]
    cdef Py_ssize_t place = 0, child = 1
    heap.size -= 1
    while child < heap.size:
        child += child + 1 < heap.size and goes_first(&items[child + 1], &items[child])
        if not goes_first(&items[child], &items[heap.size]):
            break
        items[place], place, child = items[child], child, 2 * child + 1
    items[place] = items[heap.size]
    return first
