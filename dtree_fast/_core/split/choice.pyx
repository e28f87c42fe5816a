"""The winner among a node's nominated splits."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from .multiway cimport choose_by_information
from ..data.state cimport CANDIDATES, CART, Plan


cdef inline double top_gain(const Candidate* candidates, Py_ssize_t count) noexcept nogil:
    cdef double top = -INFINITY
    cdef Py_ssize_t i
    for i in range(count):
        top = max(top, candidates[i].gain)
    return top


cdef bint has_near_tie(const Work* work) noexcept nogil:
    """Whether one of CART's candidates is just short of the best."""
    cdef const Candidate* candidates = <const Candidate*>work.scratch[<int>CANDIDATES].data
    cdef Py_ssize_t i, count = work.scratch[<int>CANDIDATES].size
    cdef double top = top_gain(candidates, count)
    for i in range(count if work.plan.selection == CART else 0):
        if top - 3 * work.site.tolerance <= candidates[i].gain < top:
            return True
    return False


cdef inline int32_t order_of(const Plan* plan, const Candidate* candidate) noexcept nogil:
    return candidate.order if plan.features == NULL else plan.features[candidate.column]


cdef const Candidate* choose(const Work* work) noexcept nogil:
    """The winner among this thread's candidates, or NULL."""
    cdef const Candidate* candidates = <const Candidate*>work.scratch[<int>CANDIDATES].data
    cdef Py_ssize_t i, count = work.scratch[<int>CANDIDATES].size
    cdef const Candidate* chosen = NULL
    cdef const Candidate* rival
    if work.plan.selection != CART:
        return choose_by_information(work, candidates, count)
    cdef double top = top_gain(candidates, count)
    for i in range(count):
        rival = &candidates[i]
        if rival.gain >= top - work.site.tolerance and (
            chosen == NULL
            or rival.gap > chosen.gap
            or (rival.gap == chosen.gap and order_of(work.plan, rival) < order_of(work.plan, chosen))
        ):
            chosen = rival
    return chosen
