from ..data.node cimport ColumnView
from ..data.workspace cimport Workspace
from .candidates cimport Candidate


cdef int best_multiway(Workspace* work, ColumnView* view, Candidate* candidate) except -1 nogil
cdef const Candidate* choose_by_information(
    const Workspace* work, const Candidate* candidates, Py_ssize_t count
) noexcept nogil


cdef inline double epsilon() noexcept nogil:
    """C4.5 counts weights, in rows, and gains, in bits a row, as equal within this."""
    return 1e-6


cdef inline double least_side_weight(
    double known_weight, Py_ssize_t n_classes, double min_branch_weight, double row_weight
) noexcept nogil:
    """What each side of C4.5's threshold needs: a tenth of an average class, up to 25 rows."""
    cdef double tenth = min(0.1 * known_weight / n_classes, 25 * row_weight)
    return max(tenth, min_branch_weight) - epsilon() * row_weight
