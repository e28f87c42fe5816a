# The order of best-first growth, as a heap: the largest gain first, and of equal gains the earliest node.

from libc.stdint cimport int32_t

from ..support.memory cimport Vector, append


cdef struct Turn:
    double gain
    int32_t node
    int32_t item  # Where the caller keeps what waits.


cdef inline bint goes_first(Turn one, Turn other) noexcept nogil:
    if abs(one.gain - other.gain) <= 1e-9 * max(one.gain, other.gain):  # Equal but for rounding.
        return one.node < other.node
    return one.gain > other.gain


cdef inline int push_turn(Vector* heap, Turn turn) except -1 nogil:
    append(heap, 1, sizeof(Turn))
    cdef Turn* turns = <Turn*>heap.data
    cdef Py_ssize_t place = heap.size - 1
    while place and goes_first(turn, turns[(place - 1) // 2]):
        turns[place] = turns[(place - 1) // 2]
        place = (place - 1) // 2
    turns[place] = turn
    return 0


cdef inline Turn pop_turn(Vector* heap) noexcept nogil:
    cdef Turn* turns = <Turn*>heap.data
    cdef Turn first = turns[0]
    cdef Py_ssize_t place = 0, child = 1
    heap.size -= 1
    while child < heap.size:
        child += child + 1 < heap.size and goes_first(turns[child + 1], turns[child])
        if not goes_first(turns[child], turns[heap.size]):
            break
        turns[place], place, child = turns[child], child, 2 * child + 1
    turns[place] = turns[heap.size]
    return first
