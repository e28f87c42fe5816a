# List the rows of some buckets of some columns, in one pass over a node.
#
# Where the signal is weak, every column has a few open buckets, most often at its two ends. So each
# column's open buckets are covered by one *arc*: a range of codes that may wrap round from the highest
# to the lowest. A row is tested against four columns' arcs at a time, and only the few rows inside
# some arc are looked at column by column.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..data.codes cimport ROWS_AHEAD
from ..data.node cimport Span
from ..data.scratch cimport Pick
from ..data.workspace cimport Workspace, run_in_parallel, spend
from ..support.fast_paths cimport PICKING_ARCS
from ..support.memory cimport make_room, prefetch

cdef enum:
    PICKING_RUN = 256
    TOP_BIT = 0x8000


cdef struct PickedColumn:
    int32_t column
    bint is_narrow  # Whether its arc holds few rows, and is in use.
    # Its first and last open buckets, and the rows up to the start of one and the end of the other.
    int32_t first, last
    Py_ssize_t rows_to_first, rows_to_last
    # The open buckets on either side of the longest run of other rows, and its length.
    int32_t before_gap, after_gap
    Py_ssize_t gap


cdef struct Picking:
    PickedColumn* columns
    Py_ssize_t n_columns
    Py_ssize_t n_picks
    uint8_t* is_open  # By column and bucket,
    uint32_t* next_picks  # and likewise where its next row goes.
    Pick* picks
    # By the table's columns, for codes cut to 15 bits. Adding the turn moves the arc's start to 0, and
    # the limit is TOP_BIT plus the arc's last code after that move. `turns` is NULL if arcs are not used.
    uint16_t* turns
    uint16_t* limits
    uint16_t* first_codes  # Saves the first column's codes for `node_codes`, as it is likeliest to win.
    int bits


cdef inline int start_picking(
    Workspace* work, Picking* job, Py_ssize_t n_columns, int bits, Py_ssize_t n_picks
) except -1 nogil:
    make_room(&work.scratch.picks, n_picks, sizeof(Pick))
    make_room(&work.scratch.picked_columns, n_columns, sizeof(PickedColumn))
    make_room(&work.scratch.is_open, n_columns << bits, 1)
    make_room(&work.scratch.next_picks, n_columns << bits, sizeof(uint32_t))
    make_room(&work.scratch.node_codes, work.node.rows.count, sizeof(uint16_t))
    job[0] = Picking(
        <PickedColumn*>work.scratch.picked_columns, 0, 0, work.scratch.is_open, work.scratch.next_picks,
        work.scratch.picks, NULL, NULL, work.scratch.node_codes, bits,
    )
    return 0


cdef inline void ask_for(
    Picking* job, int32_t column, int32_t bucket, Py_ssize_t rows_before, Py_ssize_t count
) noexcept nogil:
    """Reserve the next `count` picks for a bucket's rows. A column's buckets must come in rising order."""
    if job.n_columns == 0 or job.columns[job.n_columns - 1].column != column:
        job.columns[job.n_columns] = PickedColumn(
            column, False, bucket, bucket, rows_before, rows_before, 0, 0, 0
        )
        memset(job.is_open + (job.n_columns << job.bits), False, 1 << job.bits)
        job.n_columns += 1
    cdef PickedColumn* own = &job.columns[job.n_columns - 1]
    if rows_before - own.rows_to_last > own.gap:
        own.before_gap, own.after_gap, own.gap = own.last, bucket, rows_before - own.rows_to_last
    own.last, own.rows_to_last = bucket, rows_before + count
    job.is_open[((job.n_columns - 1) << job.bits) + bucket] = True
    job.next_picks[((job.n_columns - 1) << job.bits) + bucket] = job.n_picks
    job.n_picks += count


cdef inline int draw_arcs(Workspace* work, Picking* job) except -1 nogil:
    """Use arcs if enough columns have narrow ones to pay for the test."""
    cdef Py_ssize_t i, n_narrow = 0, n_rows = work.node.rows.count, width = (work.data.n_columns + 3) & -4
    cdef int shift = 15 - job.bits
    cdef PickedColumn* own
    make_room(&work.scratch.arcs, 2 * width, sizeof(uint16_t))
    job.turns, job.limits = work.scratch.arcs, work.scratch.arcs + width
    for i in range(width):
        job.turns[i], job.limits[i] = 0, TOP_BIT - 1
    for i in range(job.n_columns):
        own = &job.columns[i]
        if n_rows - (own.rows_to_last - own.rows_to_first) >= own.gap:
            own.before_gap, own.after_gap = own.last, own.first
            own.gap = n_rows - (own.rows_to_last - own.rows_to_first)
        own.is_narrow = (n_rows - own.gap) * job.n_columns < n_rows
        if own.is_narrow:
            n_narrow += 1
            job.turns[own.column] = TOP_BIT - (own.after_gap << shift)
            job.limits[own.column] = TOP_BIT | ((own.before_gap + 1 - own.after_gap) * (1 << shift) - 1)
    if n_narrow < 2 + width // 4 or not work.fast_paths & PICKING_ARCS:
        job.turns = NULL
    return 0


cdef inline bint is_in_an_arc(const Picking* job, const uint16_t* codes, Py_ssize_t n_quads) noexcept nogil:
    cdef uint64_t quad, turns, limits, inside = 0, low_bits = 0x7FFF7FFF7FFF7FFFULL
    cdef Py_ssize_t i
    for i in range(n_quads):
        memcpy(&quad, codes + 4 * i, 8)
        memcpy(&turns, job.turns + 4 * i, 8)
        memcpy(&limits, job.limits + 4 * i, 8)
        inside |= limits - (((quad >> 1 & low_bits) + turns) & low_bits)
    return inside & ~low_bits != 0


cdef inline void pick_from(
    const Picking* job, Py_ssize_t at, const uint32_t* rows, const uint16_t** row_codes, Py_ssize_t count
) noexcept nogil:
    cdef const uint8_t* is_open = job.is_open + (at << job.bits)
    cdef Py_ssize_t i, n_found = 0, column = job.columns[at].column
    cdef uint32_t code, shift = 16 - job.bits
    cdef uint16_t found[<int>PICKING_RUN]
    cdef uint32_t* place
    for i in range(count):
        found[n_found] = i
        n_found += is_open[row_codes[i][column] >> shift]
    for i in range(n_found):
        code = row_codes[found[i]][column]
        place = &job.next_picks[(at << job.bits) + (code >> shift)]
        job.picks[place[0]] = Pick(rows[found[i]], code)
        place[0] += 1


cdef inline int pick_part(Workspace* work, void* context, Span part) except -1 nogil:
    """Pick the rows of the open buckets, in a range of the job's columns."""
    cdef Picking job = (<Picking*>context)[0]
    cdef const uint16_t* codes = work.node.rows.block.coded.codes
    cdef const uint32_t* rows = work.node.row_ids
    cdef Py_ssize_t i, at, count, n_inside, stride = work.data.n_columns, n_left = work.node.rows.count
    cdef Py_ssize_t column = job.columns[min(part.first, job.n_columns - 1)].column
    cdef const uint16_t* row_codes[<int>PICKING_RUN]
    cdef const uint16_t* inside_codes[<int>PICKING_RUN]
    cdef uint32_t inside[<int>PICKING_RUN]
    while n_left and part.first < part.end:
        count, n_inside = min(n_left, <Py_ssize_t>PICKING_RUN), 0
        for i in range(count):
            prefetch(codes + rows[min(i + ROWS_AHEAD, n_left - 1)] * stride + column)
            row_codes[i] = codes + rows[i] * stride
            if part.first == 0:
                job.first_codes[i] = row_codes[i][column]
            if job.turns != NULL:
                inside[n_inside], inside_codes[n_inside] = rows[i], row_codes[i]
                n_inside += is_in_an_arc(&job, row_codes[i], (stride + 3) >> 2)
        for at in range(part.first, part.end):
            if job.turns != NULL and job.columns[at].is_narrow:
                pick_from(&job, at, inside, inside_codes, n_inside)
            else:
                pick_from(&job, at, rows, row_codes, count)
        spend(work, count * (part.end - part.first))
        rows, job.first_codes, n_left = rows + count, job.first_codes + count, n_left - count
    return 0


cdef inline int pick_rows(Workspace* work, Picking* job) except -1 nogil:
    if job.n_columns:
        draw_arcs(work, job)
        run_in_parallel(
            work, pick_part, job, Span(NULL, 0, job.n_columns), 2 * job.n_columns * work.node.rows.count
        )
        work.gathered_column = job.columns[0].column
    return 0
