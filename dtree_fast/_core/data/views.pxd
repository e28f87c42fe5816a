from libc.stdint cimport int32_t, int64_t, uint64_t

from ..support.hashing cimport random_bits
from .entry cimport Entry, count_missing, rank_of
from .node cimport ColumnView
from .rows cimport NodeRows, column_of
from .workspace cimport Workspace


cdef int view_column(Workspace* work, int32_t column, bint at_random, ColumnView* view) except -1 nogil
cdef Py_ssize_t view_run(Workspace* work, Py_ssize_t first, ColumnView* view) noexcept nogil
cdef int cut_run_at_random(Workspace* work, ColumnView* view) except -1 nogil
cdef int densify(Workspace* work, ColumnView* view) except -1 nogil


cdef inline ColumnView dense_view(const NodeRows* rows, int32_t column) noexcept nogil:
    """The view of a dense, sorted column."""
    cdef const Entry* entries = column_of(rows, column)
    return ColumnView(entries, rows.count, count_missing(entries, rows.count), 0, column, 0)


cdef inline bint is_constant(const ColumnView* view, Py_ssize_t n_rows) noexcept nogil:
    if view.n_stored < n_rows:
        return view.n_stored == 0
    return rank_of(view.entries[0]) == rank_of(view.entries[n_rows - 1])


cdef inline double random_threshold(
    uint64_t seed, int32_t column, double least, double most
) noexcept nogil:
    """A uniform draw with least <= t < most, or `least` if they are equal."""
    cdef double share = <int64_t>(random_bits(~seed, column) >> 11) / 9007199254740992.0
    cdef double threshold = least * (1 - share) + most * share
    return threshold if least <= threshold < most else least
