"""A node's cells in one column, in order, however the table is held.

Presorted columns only have to be pointed at. The others are read from the table and sorted here,
which is cheaper when a node looks at few of them.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from ..support.memory cimport Vector, reserve
from .sorting cimport Keyed, held_value, hold_value, rank_keyed, sort_values
from .state cimport (
    DENSE_ENTRIES,
    KEYED,
    MARKS,
    MEMBERS,
    VIEW_ENTRIES,
    Site,
    spend,
)
from .table cimport DENSE, Cells, Column, read


cdef struct Member:  # A row of the table, as the node with this stamp numbers it.
    uint32_t stamp
    uint32_t row


cdef inline uint32_t key_label(const Work* work, uint32_t row) noexcept nogil:
    return work.site.task.frame.labels[row] if work.plan.labels_in_keys else 0


cdef inline void* zeroed(Vector* vector, Py_ssize_t count, size_t item_size) except NULL nogil:
    """An array that is all zeros when first used."""
    if vector.size < count:
        memset(reserve(vector, count, item_size), 0, count * item_size)
        vector.size = count
    return vector.data


cdef Py_ssize_t gather_dense(Work* work, int32_t column, Keyed* cells) noexcept nogil:
    cdef const Site* site = work.site
    cdef Column source = work.plan.cells.columns[column]
    cdef Py_ssize_t i
    cdef uint32_t row
    for i in range(site.task.n_rows):
        row = site.rows[i]
        hold_value(&cells[i], read(&source, origin_of(site.task.frame, row)))
        cells[i].row, cells[i].label = row, key_label(work, row)
    return site.task.n_rows


cdef Py_ssize_t gather_sparse(Work* work, int32_t column, Keyed* cells) except -1 nogil:
    cdef const Site* site = work.site
    cdef const Cells* table = work.plan.cells
    cdef Py_ssize_t i, count = 0, n_found = 0
    cdef int64_t at, first = table.starts[column], end = table.starts[column + 1]
    cdef Member* members
    cdef double value
    if end - first > 32 * site.task.n_rows:
        for i in range(site.task.n_rows):
            value = value_of(work.plan, site.task.frame, site.rows[i], column)
            hold_value(&cells[count], value)
            cells[count].row, cells[count].label = site.rows[i], key_label(work, site.rows[i])
            count += value != 0
        return count
    members = <Member*>zeroed(&work.scratch[<int>MEMBERS], table.n_rows, sizeof(Member))
    if work.members_stamp == 0 or work.members_seed != site.task.seed:
        work.members_seed = site.task.seed
        work.members_stamp += 1
        for i in range(site.task.n_rows):
            members[origin_of(site.task.frame, site.rows[i])] = Member(
                work.members_stamp, site.rows[i]
            )
    cdef const int32_t* indices = table.indices
    cdef uint32_t stamp = work.members_stamp
    for at in range(first, end):  # Most rows are not members, but no branch could predict which.
        cells[n_found].key = at
        n_found += members[indices[at]].stamp == stamp
    for i in range(n_found):
        at = cells[i].key
        value = read(&table.stored, at)
        hold_value(&cells[count], value)
        cells[count].row = members[indices[at]].row
        cells[count].label = key_label(work, cells[count].row)
        count += value != 0
    return count


cdef void rank_at_random(Work* work, const Keyed* cells, Entry* entries, View* view) noexcept nogil:
    """Draw a threshold between the extremes, and rank values by their side of it, unsorted."""
    cdef Py_ssize_t i, count = view.n_stored, n_low = 0, high_end, n_missing = 0
    cdef double value, least = INFINITY, most = -INFINITY, threshold
    cdef bint is_high
    if count < work.site.task.n_rows:
        least = most = 0
    for i in range(count):
        value = held_value(&cells[i])
        least, most = value if value < least else least, value if value > most else most
        n_missing += value != value
    view.threshold = threshold = random_threshold(work.site.task.seed, view.column, least, most)
    view.zero_rank = 0 > threshold
    high_end = count - n_missing
    for i in range(count):
        value = held_value(&cells[i])
        if value != value:
            entries[count - n_missing] = Entry(
                cells[i].row, 2 * <uint32_t>MISSING_RANK + cells[i].label
            )
            n_missing -= 1
            continue
        is_high = value > threshold
        entries[n_low] = entries[high_end - 1] = Entry(cells[i].row, 2 * is_high + cells[i].label)
        n_low += 1 - is_high
        high_end -= is_high


cdef int sort_column(Work* work, bint at_random, View* view) except -1 nogil:
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t n_rows = work.site.task.n_rows, count
    cdef Keyed* cells = <Keyed*>reserve(&work.scratch[<int>KEYED], 2 * n_rows, sizeof(Keyed))
    cdef Entry* entries = <Entry*>reserve(&work.scratch[<int>VIEW_ENTRIES], n_rows, sizeof(Entry))
    if plan.cells.storage == DENSE:
        count = gather_dense(work, view.column, cells)
    else:
        count = gather_sparse(work, view.column, cells)
    view.entries, view.n_stored = entries, count
    if count == 0:
        return spend(work, 64)
    if at_random and plan.n_levels[view.column] == 0:
        rank_at_random(work, cells, entries, view)
    else:
        sort_values(cells, cells + count, count)
        rank_keyed(cells + count, count, entries, &view.zero_rank if count < n_rows else NULL)
    return spend(work, 16 * count + 64)


cdef Py_ssize_t view_run(Work* work, Py_ssize_t first, View* view) noexcept nogil:
    """View the presorted sparse column whose entries start at `first`, and return their end."""
    cdef const Task* task = &work.site.task
    cdef const int32_t* owners = task.frame.owners
    cdef Py_ssize_t end = first + 1, node_end = task.first_entry + task.n_entries
    while end < node_end and owners[end] == owners[first]:
        end += 1
    view.column, view.zero_rank = owners[first], work.plan.zero_ranks[owners[first]]
    view.entries, view.n_stored = task.frame.entries + first, end - first
    view.n_missing = count_missing(view.entries, view.n_stored)
    return end


cdef int view_column(Work* work, int32_t column, bint at_random, View* view) except -1 nogil:
    """The view holds until this thread makes another."""
    cdef const Task* task = &work.site.task
    cdef Py_ssize_t low = task.first_entry, high = low + task.n_entries, middle
    view[0] = View(NULL, 0, 0, 0, column, 0)
    if at_random or not work.plan.is_presorted:
        sort_column(work, at_random, view)
    elif work.plan.cells.storage == DENSE:
        view.entries, view.n_stored = column_of(task, column), task.n_rows
    else:
        while low < high:
            middle = (low + high) >> 1
            if task.frame.owners[middle] < column:
                low = middle + 1
            else:
                high = middle
        if low < task.first_entry + task.n_entries and task.frame.owners[low] == column:
            view_run(work, low, view)
    view.n_missing = count_missing(view.entries, view.n_stored)
    return 0


cdef int cut_run_at_random(Work* work, View* view) except -1 nogil:
    """Turn the view of a run into the random splitter's, reading each distinct value once."""
    cdef const Entry* run = view.entries
    cdef const int64_t* starts = work.plan.cells.starts + view.column
    cdef Py_ssize_t i, count = view.n_stored
    cdef Py_ssize_t most_values = min(count, rank_of(run[count - 1]) - <Py_ssize_t>rank_of(run[0]) + 1)
    if work.plan.n_levels[view.column] or 8 * most_values > starts[1] - starts[0]:
        return view_column(work, view.column, True, view)  # One pass over the column costs less.
    cdef Keyed* cells = <Keyed*>reserve(&work.scratch[<int>KEYED], count, sizeof(Keyed))
    cdef Entry* entries = <Entry*>reserve(&work.scratch[<int>VIEW_ENTRIES], count, sizeof(Entry))
    cdef double value = 0
    for i in range(count):
        if i == 0 or rank_of(run[i]) != rank_of(run[i - 1]):
            value = value_of(work.plan, work.site.task.frame, run[i].row, view.column)
        cells[i].row, cells[i].label = run[i].row, run[i].key & 1
        hold_value(&cells[i], value)
    view.entries = entries
    rank_at_random(work, cells, entries, view)
    return spend(work, 4 * count + 64)


cdef int densify(Work* work, View* view) except -1 nogil:
    """Give the zeros of a sparse view entries too."""
    cdef const Site* site = work.site
    cdef Py_ssize_t i, n_rows = site.task.n_rows, n_below = 0, count
    if view.n_stored == n_rows:
        return 0
    cdef Entry* entries = <Entry*>reserve(&work.scratch[<int>DENSE_ENTRIES], n_rows, sizeof(Entry))
    cdef uint8_t* is_stored = <uint8_t*>zeroed(&work.scratch[<int>MARKS], site.task.frame.n_rows, 1)
    cdef uint32_t row
    for i in range(view.n_stored):
        is_stored[view.entries[i].row] = True
        n_below += rank_of(view.entries[i]) < view.zero_rank
    count = n_below
    for i in range(n_rows):
        row = site.rows[i]
        entries[count] = Entry(row, 2 * view.zero_rank + key_label(work, row))
        count += 1 - is_stored[row]
    for i in range(view.n_stored):
        is_stored[view.entries[i].row] = False
        entries[i if i < n_below else i + count - n_below] = view.entries[i]
    view.entries, view.n_stored = entries, n_rows
    return spend(work, n_rows)
