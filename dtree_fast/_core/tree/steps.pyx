"""Prediction's inner loop: many rows advance together over 16-byte nodes, without branches.

A step is a shortcut for `choose_child`, and asks it wherever the shortcut does not hold.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from .layout cimport LEVELS, PASS, THRESHOLD, Branch, Node, Split
from ..support.memory cimport append, release, reserve
from .route cimport choose_child
from ..data.table cimport Column, read

cdef enum:
    BATCH = 256  # Rows that advance together, so that their cache misses overlap.

cdef enum:  # A step's flags.
    NAN_GOES_RIGHT = 1
    ASKS_ABOUT_NAN = 2
    ASKS = 4
    HAS_BITS = 8
    UNLISTED_GO_RIGHT = 16

cdef enum Reading:
    FLOAT_ROWS  # Row-major and without NaN, which takes half the instructions.
    DOUBLE_ROWS
    FLOATS
    DOUBLES
    COLUMNS


cdef struct Bits:  # One for each level's code, set if the level goes right.
    uint32_t first_word
    uint32_t count

cdef union Test:
    double threshold
    Bits bits

cdef struct Step:
    Test test
    uint32_t column
    uint32_t first_child  # A leaf is its own, and no value passes its threshold.

cdef struct Cursor:
    const char* cells  # The row, in a matrix.
    uint32_t row
    uint32_t node


cdef int pack_levels(Steps* packed, const Split* split, bint others_go_right, Step* step) except -1:
    """Returns whether the step now has bits."""
    cdef const Branch* branches = packed.tree.branches + split.first_branch
    cdef double last = branches[split.n_branches - 1].key
    cdef Py_ssize_t i, code
    # A few levels out of very many are cheaper to search for than to list.
    if branches[0].key < 0 or last > 512.0 * split.n_branches or packed.level_bits.size >= 1 << 30:
        return False
    cdef Py_ssize_t n_words = <Py_ssize_t>last // 64 + 1
    step.test.bits = Bits(packed.level_bits.size, <uint32_t>last + 1)
    cdef uint64_t* words = <uint64_t*>append(&packed.level_bits, n_words, sizeof(uint64_t))
    memset(words, 255 * others_go_right, n_words * sizeof(uint64_t))
    for i in range(split.n_branches):
        code = <Py_ssize_t>branches[i].key
        words[code >> 6] ^= <uint64_t>(branches[i].child != others_go_right) << (code & 63)
    return True


cdef int pack_steps(Records tree, const int32_t* places, Steps* packed) except -1:
    """`places` gives each feature's column in the tables to come, or is NULL for its own."""
    cdef Step* steps = <Step*>reserve(&packed.steps, tree.n_nodes, sizeof(Step))
    cdef uint8_t* flags = <uint8_t*>reserve(&packed.flags, tree.n_nodes, 1)
    cdef const Node* node
    cdef const Split* split
    cdef Step* step
    cdef Py_ssize_t index
    cdef int32_t of_nan, of_unlisted
    cdef uint8_t all_flags = 0
    cdef double visits = 0
    packed.tree = tree
    for index in range(tree.n_nodes):
        node, step = &tree.nodes[index], &steps[index]
        step.test.threshold, step.column, step.first_child, flags[index] = INFINITY, 0, index, 0
        if node.n_children == 0:
            continue
        split = &tree.splits[node.first_split]
        of_nan = node.fallback if split.on_missing == PASS and node.n_splits == 1 else split.on_missing
        step.test.threshold, step.first_child = split.threshold, node.first_child
        step.column = split.feature if places == NULL else places[split.feature]
        flags[index] = of_nan if 0 <= of_nan <= 1 else <int>ASKS_ABOUT_NAN
        of_unlisted = of_nan if split.on_unlisted == PASS else split.on_unlisted
        if (
            split.kind == LEVELS and node.n_children == 2 and flags[index] != ASKS_ABOUT_NAN
            and split.on_missing == PASS and of_unlisted >= 0
            and pack_levels(packed, split, of_unlisted, step)
        ):
            flags[index] |= HAS_BITS | UNLISTED_GO_RIGHT * of_unlisted
        elif split.kind != THRESHOLD:
            flags[index] |= ASKS
        all_flags |= flags[index]
        visits += max(node.n_rows, 0)
    packed.all_flags = all_flags
    # Checking which rows have arrived takes time, and so does stepping rows that are already at a leaf.
    # These shares of the training rows' mean depth balance the two.
    cdef double mean_depth = visits / max(tree.nodes[0].n_rows, 1)
    packed.first_stride = 1 + <int>min(0.75 * mean_depth, 31.0)
    packed.stride = 1 + <int>min(0.25 * mean_depth, 7.0)
    return 0


cdef void release_steps(Steps* packed) noexcept:
    release(&packed.steps)
    release(&packed.flags)
    release(&packed.level_bits)


cdef struct Reader:
    Reading reading
    const Cells* cells
    Py_ssize_t column_stride


cdef inline double cell_for(Reader reader, const Cursor* cursor, const Step* step) noexcept nogil:
    if reader.reading == FLOAT_ROWS:
        return (<const float*>cursor.cells)[step.column]
    if reader.reading == DOUBLE_ROWS:
        return (<const double*>cursor.cells)[step.column]
    if reader.reading == COLUMNS:
        return read(&reader.cells.columns[step.column], cursor.row)
    cdef const char* cell = cursor.cells + step.column * reader.column_stride
    return (<const double*>cell)[0] if reader.reading == DOUBLES else (<const float*>cell)[0]


cdef inline uint32_t compared(const Step* step, uint8_t flags, double value) noexcept nogil:
    return (value > step.test.threshold) | ((value != value) & flags)


cdef inline Py_ssize_t stride_down(
    const Steps* packed, Reader reader, int n_steps, Cursor* cursors, Py_ssize_t count, Py_ssize_t* stops
) noexcept nogil:
    """Advance each cursor a few levels, and keep those that have not arrived."""
    cdef const Step* steps = <const Step*>packed.steps.data
    cdef const uint8_t* flags = <const uint8_t*>packed.flags.data
    cdef Py_ssize_t i, moving = 0
    cdef const Step* step
    cdef Cursor cursor
    cdef int _
    for _ in range(n_steps):  # One level a pass, so that no step waits for another.
        for i in range(count):
            step = &steps[cursors[i].node]
            cursors[i].node = step.first_child + compared(
                step, flags[cursors[i].node] if reader.reading >= FLOATS else 0,
                cell_for(reader, &cursors[i], step),
            )
    for i in range(count):
        cursor = cursors[i]
        stops[cursor.row], cursors[moving] = cursor.node, cursor
        moving += steps[cursor.node].first_child != cursor.node
    return moving


cdef inline Py_ssize_t step_down(
    const Steps* packed, Reader reader, const Cells* source, Py_ssize_t source_row, Cursor* cursors,
    Py_ssize_t count, Py_ssize_t* stops,
) noexcept nogil:
    """Advance each cursor one level in any tree, and keep those that have not arrived."""
    cdef const Step* steps = <const Step*>packed.steps.data
    cdef const uint64_t* words = <const uint64_t*>packed.level_bits.data
    cdef Py_ssize_t i, moving = 0, code
    cdef const Step* step
    cdef int32_t child, decider
    cdef uint8_t flags
    cdef double value
    cdef Cursor cursor
    for i in range(count):
        cursor = cursors[i]
        step, flags = &steps[cursor.node], (<const uint8_t*>packed.flags.data)[cursor.node]
        value = cell_for(reader, &cursor, step)
        if flags & ASKS or (value != value and flags & ASKS_ABOUT_NAN):
            child = choose_child(
                &packed.tree.nodes[cursor.node], packed.tree.splits, packed.tree.branches, source,
                source_row + cursor.row, &decider,
            )
            if child < 0:
                stops[cursor.row] = cursor.node
                continue
        elif not flags & HAS_BITS:
            child = compared(step, flags, value)
        elif 0 <= value < step.test.bits.count and value == <Py_ssize_t>value:
            code = <Py_ssize_t>value
            child = (words[step.test.bits.first_word + (code >> 6)] >> (code & 63)) & 1
        else:
            child = flags & (<int>NAN_GOES_RIGHT if value != value else <int>UNLISTED_GO_RIGHT) != 0
        cursor.node = step.first_child + child
        stops[cursor.row], cursors[moving] = cursor.node, cursor
        moving += steps[cursor.node].first_child != cursor.node
    return moving


cdef inline void find_by_reading(
    const Steps* packed, const Cells* cells, Reading reading, const Cells* source,
    Py_ssize_t source_row, Py_ssize_t* stops,
) noexcept nogil:
    cdef Reader reader = Reader(reading, cells, cells.column_stride)
    cdef Column matrix = cells.columns[0]
    cdef bint only_compares = not packed.all_flags & (
        ASKS | HAS_BITS | (0 if cells.lacks_nan else <int>ASKS_ABOUT_NAN)
    )
    cdef Cursor cursors[<int>BATCH]
    cdef Py_ssize_t first = 0, count, i
    cdef int n_steps
    while first < cells.n_rows:
        count = min(<Py_ssize_t>BATCH, cells.n_rows - first)
        for i in range(count):
            cursors[i] = Cursor(matrix.data + (first + i) * matrix.stride, first + i, 0)
        first += count
        n_steps = packed.first_stride
        while count and only_compares:
            count = stride_down(packed, reader, n_steps, cursors, count, stops)
            n_steps = packed.stride
        while count:
            count = step_down(packed, reader, source, source_row, cursors, count, stops)


cdef void find_stops(
    const Steps* packed, const Cells* cells, const Cells* source, Py_ssize_t source_row,
    Py_ssize_t* stops,
) noexcept nogil:
    """Route dense `cells`, which hold the rows of `source` from `source_row` on."""
    if not cells.is_matrix:
        find_by_reading(packed, cells, COLUMNS, source, source_row, stops)
    elif cells.lacks_nan and cells.column_stride == 4 and not cells.columns[0].wide:
        find_by_reading(packed, cells, FLOAT_ROWS, source, source_row, stops)
    elif cells.lacks_nan and cells.column_stride == 8 and cells.columns[0].wide:
        find_by_reading(packed, cells, DOUBLE_ROWS, source, source_row, stops)
    elif cells.columns[0].wide:
        find_by_reading(packed, cells, DOUBLES, source, source_row, stops)
    else:
        find_by_reading(packed, cells, FLOATS, source, source_row, stops)
