from libc.stdint cimport int32_t, int64_t, uint64_t

from ..criteria.impurity cimport reaches
from .state cimport (
    MISSING_RANK,
    Entry,
    Frame,
    Plan,
    Task,
    View,
    Work,
    column_of,
    count_below,
    mixed,
    origin_of,
    rank_of,
    weight_of,
)
from .table cimport value_at


cdef int view_column(Work* work, int32_t column, bint at_random, View* view) except -1 nogil
cdef Py_ssize_t view_run(Work* work, Py_ssize_t first, View* view) noexcept nogil
cdef int cut_run_at_random(Work* work, View* view) except -1 nogil
cdef int densify(Work* work, View* view) except -1 nogil


cdef inline Py_ssize_t count_missing(const Entry* entries, Py_ssize_t count) noexcept nogil:
    if count == 0 or rank_of(entries[count - 1]) != MISSING_RANK:
        return 0
    return count - count_below(entries, count, MISSING_RANK)


cdef inline Py_ssize_t rows_to_weigh(
    const Entry* entries, Py_ssize_t count, const double* weights, double least, bint from_right
) noexcept nogil:
    """How many entries from one end it takes to reach a weight, or all of them."""
    cdef Py_ssize_t i
    cdef double weight = 0
    for i in range(count):
        weight += weight_of(weights, entries[count - 1 - i if from_right else i].row)
        if reaches(weight, least):
            return i + 1
    return count


cdef inline View dense_view(const Task* task, int32_t column) noexcept nogil:
    """The view of a dense, presorted column."""
    cdef const Entry* entries = column_of(task, column)
    return View(entries, task.n_rows, count_missing(entries, task.n_rows), 0, column, 0)


cdef inline bint is_constant(const View* view, Py_ssize_t n_rows) noexcept nogil:
    if view.n_stored < n_rows:
        return view.n_stored == 0
    return rank_of(view.entries[0]) == rank_of(view.entries[n_rows - 1])


cdef inline double value_of(
    const Plan* plan, const Frame* frame, int32_t row, int32_t column
) noexcept nogil:
    """The cell of a frame's row, where row -1 stands for a sparse column's zeros."""
    return value_at(plan.cells, origin_of(frame, row), column) if row >= 0 else 0.0


cdef inline double random_threshold(
    uint64_t seed, int32_t column, double least, double most
) noexcept nogil:
    """A uniform draw with least <= t < most, or `least` if they are equal."""
    cdef double share = <int64_t>(mixed(~seed, column) >> 11) / 9007199254740992.0
    cdef double threshold = least * (1 - share) + most * share
    return threshold if least <= threshold < most else least
