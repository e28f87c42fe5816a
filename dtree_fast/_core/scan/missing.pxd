# Which child gets the rows whose value is missing.
#
# Where that is learned, a column is scanned twice: with those rows last, and with them first. A cut's
# place is the number of rows or groups on its left, and the second order counts on from the first.

from libc.stdint cimport int32_t

from ..data.params cimport BLENDING, LEARN, OWN_BRANCH
from ..data.workspace cimport Workspace
from ..tree.layout cimport BLEND, PASS, STOP


cdef struct PlacedCut:
    Py_ssize_t n_known_left
    int32_t missing_child  # PASS if no row is missing, or the policy places them otherwise.


cdef inline bint learns_side(const Workspace* work, Py_ssize_t n_missing) noexcept nogil:
    return n_missing > 0 and work.params.missing == LEARN


cdef inline PlacedCut placed_cut(
    const Workspace* work, Py_ssize_t place, Py_ssize_t n_known, Py_ssize_t n_missing
) noexcept nogil:
    if not learns_side(work, n_missing):
        return PlacedCut(place, PASS)
    if place > n_known + 2 * n_missing:
        return PlacedCut(place - n_known - 2 * n_missing, 0)
    return PlacedCut(min(place, n_known), 1)  # Missing rows on their own go right.


cdef inline int32_t fallback_of(
    const Workspace* work, int32_t missing_child, double left_weight, double right_weight
) noexcept nogil:
    """Where a node sends a row that none of its splits can place."""
    if work.params.missing == OWN_BRANCH:
        return STOP
    if work.params.missing == BLENDING:
        return BLEND
    return missing_child if missing_child != PASS else left_weight <= right_weight * (1 + 1e-12)
