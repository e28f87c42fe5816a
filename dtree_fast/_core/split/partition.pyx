"""Send a node's rows to its children, keeping every sorted column in order."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from ..tree.layout cimport LEVELS, THRESHOLD
from ..support.memory cimport reserve
from ..tree.route cimport direction
from .partition_avx2 cimport CAN_SHUFFLE, shuffle_in_two
from ..data.state cimport (
    ITEM_STARTS,
    MISSING_RANK,
    MOVED_ENTRIES,
    ORDER,
    RANDOM,
    Entry,
    Frame,
    Plan,
    Site,
    Task,
    View,
    codes_of,
    column_of,
    count_below,
    rank_of,
    spend,
    weight_of,
)
from ..data.table cimport DENSE
from ..data.views cimport value_of, view_column


cdef extern from "split/compress.h" nogil:
    void compress_by_bits(
        void* entries, Py_ssize_t count, Py_ssize_t stride, Py_ssize_t n_columns,
        const uint32_t* right_rows, Py_ssize_t n_right_rows, void* spare,
    )
    void compress_by_bytes(void* entries, Py_ssize_t count, const uint8_t* sides, void* spare)


ctypedef fused mark:
    uint8_t
    uint32_t

ctypedef fused element:
    uint32_t
    Entry


cdef inline uint32_t row_of(element item) noexcept nogil:
    if element is Entry:
        return item.row
    else:
        return item


cdef inline int32_t part_of(const Division* division, double value) noexcept nogil:
    if value != value:
        return division.missing_part
    return direction(division.split, division.branches, value)


cdef int write_marks(Work* work, const Division* division, mark* marks) except -1 nogil:
    cdef const Site* site = work.site
    cdef const Frame* frame = site.task.frame
    cdef const uint32_t* rows = site.rows
    cdef int32_t column = division.split.feature, part = 0
    cdef uint32_t rank = <uint32_t>-1, low_rank = division.low_rank
    cdef Py_ssize_t i, n_known
    cdef View view
    if column >= work.plan.n_sorted:
        for i in range(site.task.n_rows):
            marks[rows[i]] = codes_of(work.plan, frame, rows[i])[column - work.plan.n_sorted] > low_rank
        return 0
    if not work.plan.is_presorted and work.plan.cells.storage == DENSE:
        for i in range(site.task.n_rows):
            marks[rows[i]] = part_of(division, value_of(work.plan, frame, rows[i], column))
        return 0
    view_column(work, column, work.plan.numeric == RANDOM, &view)
    cdef const Entry* entries = view.entries
    n_known = view.n_stored - view.n_missing
    if view.n_stored < site.task.n_rows:
        part = part_of(division, 0.0)
        for i in range(site.task.n_rows):
            marks[rows[i]] = part
    if division.split.kind < LEVELS and work.plan.is_presorted:
        for i in range(n_known):
            marks[entries[i].row] = rank_of(entries[i]) > low_rank
    else:
        for i in range(n_known):
            if rank_of(entries[i]) != rank:
                rank = rank_of(entries[i])
                part = part_of(division, value_of(work.plan, frame, entries[i].row, column))
            marks[entries[i].row] = part
    for i in range(n_known, view.n_stored):
        marks[entries[i].row] = division.missing_part
    return 0


cdef inline bint mark_sorted_sides(const Work* work, Division* division) noexcept nogil:
    """Returns whether the rows are unweighted and cut in a complete, sorted column, and so are done."""
    cdef const Site* site = work.site
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t i, count = site.task.n_rows, column = division.split.feature
    if not (
        plan.is_presorted and plan.cells.storage == DENSE and column < plan.n_sorted
        and division.split.kind == THRESHOLD and division.n_parts == 2 and site.weights == NULL
    ):
        return False
    cdef const Entry* entries = column_of(&site.task, column)
    if rank_of(entries[count - 1]) == MISSING_RANK:
        return False
    cdef uint8_t* sides = site.task.frame.sides
    cdef const uint32_t* rows = site.rows
    cdef Py_ssize_t n_left = count_below(entries, count, division.low_rank + 1), first = 0, end = count
    cdef bint most_go_right = 2 * n_left < count
    if count > 1 << 16:  # Rows are in order and entries are not, so visit only the fewer by entry.
        for i in range(count):
            sides[rows[i]] = most_go_right
        first, end = 0 if most_go_right else n_left, n_left if most_go_right else count
    for i in range(first, end):
        sides[entries[i].row] = i >= n_left
    division.parts[0] = Part(site.task.start, n_left, 0, 0, n_left)
    division.parts[1] = Part(site.task.start + n_left, count - n_left, 0, 0, count - n_left)
    return True


cdef int mark_rows(Work* work, Division* division) except -1 nogil:
    """Mark each of the node's rows with its part, and weigh the parts."""
    if mark_sorted_sides(work, division):
        return 0
    if division.is_binary:
        write_marks(work, division, work.site.task.frame.sides)
    else:
        write_marks(work, division, work.site.task.frame.children)
    weigh_parts(work, division)
    return 0


cdef void weigh_parts(const Work* work, Division* division) noexcept nogil:
    """Count and weigh the marked rows. A binary division may still have a third part."""
    cdef const Site* site = work.site
    cdef const Frame* frame = site.task.frame
    cdef Part* parts = division.parts
    cdef Py_ssize_t i, part, start = site.task.start, n_right = 0
    cdef uint32_t row
    cdef double weight, left_weight = 0, right_weight = 0
    memset(parts, 0, division.n_parts * sizeof(Part))
    if division.n_parts == 2 and site.weights == NULL:
        for i in range(site.task.n_rows):
            n_right += frame.sides[site.rows[i]]
        parts[0].weight = parts[0].n_rows = site.task.n_rows - n_right
        parts[1].weight = parts[1].n_rows = n_right
    elif division.n_parts == 2:
        for i in range(site.task.n_rows):
            row = site.rows[i]
            n_right += frame.sides[row]
            weight = site.weights[row] * frame.sides[row]
            left_weight += site.weights[row] - weight
            right_weight += weight
        parts[0].n_rows, parts[0].weight = site.task.n_rows - n_right, left_weight
        parts[1].n_rows, parts[1].weight = n_right, right_weight
    else:
        for i in range(site.task.n_rows):
            row = site.rows[i]
            part = frame.sides[row] if division.is_binary else frame.children[row]
            parts[part].n_rows += 1
            parts[part].weight += weight_of(site.weights, row)
    for part in range(division.n_parts):
        parts[part].start = start
        start += parts[part].n_rows


cdef inline void split_in_two(
    element* items, Py_ssize_t count, const uint8_t* sides, element* spare
) noexcept nogil:
    """Write each item to both sides and advance one, since a branch would often be mispredicted."""
    cdef Py_ssize_t i, n_right = 0
    cdef element item
    for i in range(count):
        item = items[i]
        items[i - n_right] = spare[n_right] = item
        n_right += sides[row_of(item)]
    memcpy(items + count - n_right, spare, n_right * sizeof(element))


cdef inline int split_run(
    Work* work, const Division* division, element* items, element* spare
) except -1 nogil:
    cdef const Task* task = &work.site.task
    cdef const uint32_t* children = task.frame.children
    cdef Py_ssize_t i
    cdef uint32_t part
    cdef int32_t* ends
    if division.is_binary:
        split_in_two(items, task.n_rows, task.frame.sides, spare)
        return 0
    ends = <int32_t*>reserve(&work.scratch[<int>ORDER], division.n_parts, sizeof(int32_t))
    for i in range(division.n_parts):
        ends[i] = division.parts[i].start - task.start
    for i in range(task.n_rows):
        part = children[row_of(items[i])]
        spare[ends[part]] = items[i]
        ends[part] += 1
    memcpy(items, spare, task.n_rows * sizeof(element))
    return 0


cdef int partition_sparse(Work* work, Division* division) except -1 nogil:
    cdef const Task* task = &work.site.task
    cdef const Frame* frame = task.frame
    cdef Entry* entries = frame.entries + task.first_entry
    cdef int32_t* owners = frame.owners + task.first_entry
    cdef Py_ssize_t i, part, count = task.n_entries, n_right = 0, start = 0
    cdef Entry* spare = <Entry*>reserve(&work.scratch[<int>MOVED_ENTRIES], count, sizeof(Entry))
    cdef int32_t* spare_owners = <int32_t*>reserve(&work.scratch[<int>ORDER], count, sizeof(int32_t))
    cdef Part* parts = division.parts
    cdef const uint8_t* sides = frame.sides
    cdef Py_ssize_t* ends
    cdef Entry entry
    if division.is_binary:
        for i in range(count):
            entry = entries[i]
            entries[i - n_right] = spare[n_right] = entry
            owners[i - n_right] = spare_owners[n_right] = owners[i]
            n_right += sides[entry.row]
        parts[0].n_entries, parts[1].n_entries = count - n_right, n_right
    else:
        ends = <Py_ssize_t*>reserve(
            &work.scratch[<int>ITEM_STARTS], division.n_parts, sizeof(Py_ssize_t)
        )
        for i in range(count):
            parts[frame.children[entries[i].row]].n_entries += 1
        for part in range(division.n_parts):
            ends[part] = n_right
            n_right += parts[part].n_entries
        for i in range(count):
            part = frame.children[entries[i].row]
            spare[ends[part]], spare_owners[ends[part]] = entries[i], owners[i]
            ends[part] += 1
    memcpy(entries + count - n_right, spare, n_right * sizeof(Entry))
    memcpy(owners + count - n_right, spare_owners, n_right * sizeof(int32_t))
    for part in range(division.n_parts):
        parts[part].first_entry = task.first_entry + start
        start += parts[part].n_entries
    return spend(work, count)


cdef int partition_rows(Work* work, Division* division) except -1 nogil:
    """Reorder the list of rows, and the entries of a presorted sparse table."""
    cdef const Task* task = &work.site.task
    cdef void* spare = reserve(&work.scratch[<int>MOVED_ENTRIES], task.n_rows, sizeof(Entry))
    split_run(work, division, task.frame.rows + task.start, <uint32_t*>spare)
    if task.frame.owners != NULL:
        partition_sparse(work, division)
    return spend(work, 4 * task.n_rows)


cdef int partition_columns(Work* work, const Division* division, Columns columns) except -1 nogil:
    """Reorder dense, presorted columns."""
    cdef const Task* task = &work.site.task
    cdef const Frame* frame = task.frame
    cdef Entry* spare = <Entry*>reserve(
        &work.scratch[<int>MOVED_ENTRIES], (task.n_rows + 8) << frame.is_small, sizeof(Entry)
    )
    cdef Entry* entries
    cdef Py_ssize_t column, count = task.n_rows
    cdef Py_ssize_t in_order = division.split.feature if division.split.kind == THRESHOLD else -1
    cdef bint compresses = work.plan.uses_compress and division.is_binary
    cdef bint shuffles = CAN_SHUFFLE and work.plan.uses_lanes and division.is_binary and count >= 16
    if compresses and frame.is_small:
        compress_by_bits(
            column_of(task, columns.first), count, frame.stride, columns.end - columns.first,
            frame.rows + division.parts[1].start, division.parts[1].n_rows, spare,
        )
        return 0
    for column in range(columns.first, columns.end):
        entries = column_of(task, column)
        # A constant column is constant in every descendant, whatever rows its entries name.
        if rank_of(entries[0]) == rank_of(entries[count - 1]):
            continue
        if column == in_order and rank_of(entries[count - 1]) != MISSING_RANK:
            continue
        if compresses and count >= 32:
            compress_by_bytes(entries, count, frame.sides, spare)
        elif shuffles:
            shuffle_in_two(entries, count, frame.sides, spare)
        else:
            split_run(work, division, entries, spare)
        if count > 4096:
            spend(work, count)
    return 0
