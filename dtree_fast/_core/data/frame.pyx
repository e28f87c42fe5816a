"""Frames: give a node's rows numbers and arrays of their own.

This keeps a small node's lookups in the cache, keeps threads apart, and lets C4.5 hold one row
in several nodes with different weights.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memset

from ..support.memory cimport prefetch, prefetch_at, reallocate
from .state cimport (
    ENTRIES_AHEAD,
    ENTRY_PADDING,
    Entry,
    classifies,
    column_of,
    origin_of,
    rank_of,
    spend,
    weight_of,
)
from .table cimport DENSE


cdef inline void* carve(char** space, size_t n_bytes) noexcept nogil:
    cdef char* piece = space[0]
    space[0] += (n_bytes + 7) & ~<size_t>7
    return piece


cdef Frame* new_frame(
    const Plan* plan, Py_ssize_t n_rows, size_t extra_bytes, char** extra
) except NULL nogil:
    """A frame with its scratch arrays and one user, in one block with `extra_bytes` to spare."""
    cdef size_t n_residuals = 0 if classifies(plan) else n_rows * plan.n_outputs
    cdef char* space = NULL
    cdef Py_ssize_t row
    reallocate(&space, sizeof(Frame) + 8 * n_residuals + 9 * n_rows + 64 + extra_bytes)
    cdef Frame* frame = <Frame*>carve(&space, sizeof(Frame))
    memset(frame, 0, sizeof(Frame))
    frame.n_rows, frame.n_users = n_rows, 1
    frame.residuals = <double*>carve(&space, 8 * n_residuals)
    frame.rows = <uint32_t*>carve(&space, 4 * n_rows)
    frame.children = <uint32_t*>carve(&space, 4 * n_rows)
    frame.sides = <uint8_t*>carve(&space, n_rows)
    for row in range(n_rows):
        frame.rows[row] = row
    extra[0] = space
    return frame


cdef void drop_frame(Frame* frame, const void* keeper) noexcept nogil:
    cdef Frame* host
    while frame != NULL and frame.keeper == keeper:
        frame.n_users -= 1
        if frame.n_users:
            return
        host = frame.host
        free(frame)
        frame = host


cdef void renumber(
    const Entry* entries, Py_ssize_t count, const uint32_t* numbers, Entry* renumbered
) noexcept nogil:
    cdef Py_ssize_t i
    cdef bint is_huge = count > 1 << 17
    for i in range(count):
        if i & 7 == 0:
            prefetch_at(entries, (i + 2 * ENTRIES_AHEAD) * sizeof(Entry))
        if is_huge:
            prefetch(numbers + entries[min(i + 64, count - 1)].row)
        renumbered[i] = Entry(numbers[entries[i].row], entries[i].key)


cdef inline void renumber_column(
    const Entry* entries, Py_ssize_t count, const uint32_t* numbers, Entry* renumbered
) noexcept nogil:
    # Constant columns are no longer partitioned, so their entries may name any row of the frame.
    cdef Entry any_row = Entry(0, entries[0].key)
    cdef Py_ssize_t i
    if rank_of(entries[0]) != rank_of(entries[count - 1]):
        renumber(entries, count, numbers, renumbered)
        return
    for i in range(count):
        renumbered[i] = any_row


cdef void merge(
    const Entry* own, Py_ssize_t n_own, const Entry* shared, Py_ssize_t n_shared, Entry* merged
) noexcept nogil:
    cdef const Entry* own_end = own + n_own
    cdef const Entry* shared_end = shared + n_shared
    cdef bint own_first
    while own < own_end and shared < shared_end:
        own_first = own.key <= shared.key | 1
        merged[0] = (own if own_first else shared)[0]
        merged += 1
        own += own_first
        shared += 1 - own_first
    if own == own_end:
        own, own_end = shared, shared_end
    while own < own_end:
        merged[0] = own[0]
        merged += 1
        own += 1


cdef int rehouse(const Plan* plan, Task* task, const void* keeper) except -1 nogil:
    """Move a task into a new frame that holds only its rows, the shared ones first.

    Returns whether the frame borrows dense columns, which `renumber_borrowed` must then visit.
    """
    cdef Frame* old = task.frame
    cdef Py_ssize_t n_rows = task.n_shared + task.n_rows, n_targets = n_rows * plan.n_outputs
    cdef bint is_small = n_rows <= plan.small_frame_rows
    cdef bint copies_entries = plan.is_presorted and not task.is_final and (task.n_shared or is_small)
    cdef Py_ssize_t stride = n_rows + ENTRY_PADDING
    cdef bint is_weighted = old.weights != NULL or task.n_shared > 0
    cdef size_t target_bytes = n_targets * (4 if classifies(plan) else 8)
    cdef size_t entry_bytes = copies_entries * stride * plan.n_sorted * sizeof(Entry)
    cdef char* space
    cdef Frame* frame = new_frame(
        plan, n_rows, entry_bytes + target_bytes + (4 + 8 * is_weighted) * n_rows + 32, &space
    )
    cdef uint32_t* origins = <uint32_t*>carve(&space, 4 * n_rows)
    cdef double* weights = <double*>carve(&space, 8 * n_rows) if is_weighted else NULL
    cdef void* targets = carve(&space, target_bytes)
    cdef Py_ssize_t row, old_row, output, column, at
    cdef Entry* entries
    cdef Entry* copied
    frame.keeper, frame.origins, frame.weights = keeper, origins, weights
    frame.labels, frame.targets = <int32_t*>targets, <double*>targets
    for row in range(n_rows):
        at = task.shared_start + row if row < task.n_shared else task.start + row - task.n_shared
        old_row = old.rows[at]
        # Siblings give a shared row the same number, so their threads write the same value.
        old.children[old_row] = row
        origins[row] = origin_of(old, old_row)
        if is_weighted:
            weights[row] = weight_of(old.weights, old_row)
            if row < task.n_shared:
                weights[row] = max(weights[row] * task.share, 5e-324)
        for output in range(plan.n_outputs):
            at = output * old.n_rows + old_row
            if classifies(plan):
                (<int32_t*>targets)[output * n_rows + row] = old.labels[at]
            else:
                (<double*>targets)[output * n_rows + row] = old.targets[at]
    if copies_entries:
        frame.entries, frame.stride, frame.is_small = <Entry*>space, stride, is_small
        for column in range(plan.n_sorted):
            entries, copied = column_of(task, column), frame.entries + column * stride
            if task.n_shared:
                merge(entries, task.n_rows, entries + task.shared_start - task.start, task.n_shared, copied)
                entries = copied
            renumber_column(entries, n_rows, old.children, copied)
            memset(copied + n_rows, 0, ENTRY_PADDING * sizeof(Entry))
    elif task.is_final or not plan.is_presorted:
        pass
    elif plan.cells.storage == DENSE:
        frame.entries, frame.stride, frame.host = column_of(task, 0), old.stride, old
    else:
        frame.entries, frame.owners, frame.host = old.entries, old.owners, old
        entries = old.entries + task.first_entry
        renumber(entries, task.n_entries, old.children, entries)
    if frame.host == NULL:
        drop_frame(old, keeper)
    task.frame, task.start, task.n_rows, task.n_shared = frame, 0, n_rows, 0
    return frame.host != NULL and plan.cells.storage == DENSE


cdef int renumber_borrowed(Work* work, Columns columns) except -1 nogil:
    cdef const Task* task = &work.site.task
    cdef Py_ssize_t column
    cdef Entry* entries
    for column in range(columns.first, columns.end):
        entries = column_of(task, column)
        renumber_column(entries, task.n_rows, task.frame.host.children, entries)
        spend(work, task.n_rows)
    return 0
