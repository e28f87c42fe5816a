"""The stable partition of a column with AVX2.

One shuffle puts the left entries of four first, and the right ones last and reversed. It is stored
both after the left side and before the right side, which grows backwards in `spare`.
"""

from libc.stdint cimport int32_t, uint8_t, uint64_t

from ..data.entry cimport ENTRIES_AHEAD, Entry
from ..data.node cimport Span, column_at
from ..data.rows cimport NodeRows, column_of
from ..support.lanes cimport vectorised
from ..support.memory cimport prefetch_at


cdef extern from "split/partition_avx2.h" nogil:
    void shuffle_four(const Entry* four, const int32_t* order, Entry* to, Entry* also_to)
    void reverse_four(const Entry* four, Entry* to)
    void shuffle_eight(Entry* eight, const int32_t* order)
    int count_bits(uint64_t mask)

cdef int32_t[16][8] orders = [  # By the sides of four entries, a bit each.
    [
        2 * lane + half
        for lane in sorted(range(4), key=lambda lane: 7 - lane if mask >> lane & 1 else lane)
        for half in range(2)
    ]
    for mask in range(16)
]


cdef int32_t[256][8] stable_orders = [  # The same for eight entries, with both sides in their order.
    sorted(range(8), key=lambda lane: mask >> lane & 1) for mask in range(256)
]


cdef inline uint64_t sides_of_four(const Entry* four, const uint8_t* sides) noexcept nogil:
    cdef uint64_t a = sides[four[0].row], b = sides[four[1].row]
    cdef uint64_t c = sides[four[2].row], d = sides[four[3].row]
    return a + 2 * b + 4 * (c + 2 * d)


cdef inline Py_ssize_t move_four(Entry* four, uint64_t mask, Entry* rights, Py_ssize_t back) noexcept nogil:
    """`back` is minus the number of entries on the right, before the move and as returned."""
    shuffle_four(four, orders[mask], four + back, rights + back - 4)
    return back - count_bits(mask)


cdef vectorised shuffle_run(
    Entry* entries, Py_ssize_t count, const uint8_t* sides, Entry* spare
) noexcept nogil:
    cdef Entry* end = entries + count
    cdef Entry* rights = spare + count + 4
    cdef Py_ssize_t back = 0
    cdef uint64_t first = sides_of_four(entries, sides), second = sides_of_four(entries + 4, sides)
    cdef uint64_t third, fourth
    cdef Entry entry
    while end - entries >= 16:  # Sides are looked up a turn ahead, so that no store waits for them.
        prefetch_at(entries, 2 * ENTRIES_AHEAD * sizeof(Entry))
        third, fourth = sides_of_four(entries + 8, sides), sides_of_four(entries + 12, sides)
        back = move_four(entries + 4, second, rights, move_four(entries, first, rights, back))
        entries, first, second = entries + 8, third, fourth
    back = move_four(entries + 4, second, rights, move_four(entries, first, rights, back))
    entries += 8
    while entries < end:
        entry = entries[0]
        entries[back] = rights[back - 1] = entry
        entries, back = entries + 1, back - sides[entry.row]
    entries += back
    while end - entries >= 4:
        reverse_four(rights - 4, entries)
        entries, rights = entries + 4, rights - 4
    while entries < end:
        entries[0] = (rights - 1)[0]
        entries, rights = entries + 1, rights - 1


cdef void shuffle_in_two(Entry* entries, Py_ssize_t count, const uint8_t* sides, Entry* spare) noexcept nogil:
    """For eight entries or more. `spare` must hold as many, and four more."""
    shuffle_run(entries, count, sides, spare)


cdef inline void shuffle_each(const NodeRows* rows, Span columns, Py_ssize_t count) noexcept nogil:
    cdef const uint8_t* sides = rows.block.sides
    cdef Entry* first = column_of(rows, 0)
    cdef Py_ssize_t index, i, stride = rows.block.sorted.stride
    cdef uint64_t mask
    cdef Entry* entries
    for index in range(columns.first, columns.end):
        entries, mask = first + column_at(columns, index) * stride, 255
        for i in reversed(range(count)):  # The entries after the node's go right, and so stay where they are.
            mask = 2 * mask + (sides[entries[i].row] & 1)
        shuffle_eight(entries, stable_orders[mask & 255])


cdef vectorised shuffle_few(const NodeRows* rows, Span columns) noexcept nogil:
    if rows.count == 3:  # Constant arguments give the commonest sizes loops of their own.
        shuffle_each(rows, columns, 3)
    elif rows.count == 4:
        shuffle_each(rows, columns, 4)
    else:
        shuffle_each(rows, columns, rows.count)


cdef void shuffle_columns(const NodeRows* rows, Span columns) noexcept nogil:
    """Partition every column of a node of up to eight rows. Its block must be this thread's own."""
    shuffle_few(rows, columns)
