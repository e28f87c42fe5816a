"""Find a block's columns of few values, and give each of their cells its rank in one byte.

Such columns are never sorted or partitioned. `scan.histograms` searches them.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ..support.fast_paths cimport COUNTED_COLUMNS, SCANNERS
from ..support.hashing cimport hashed
from ..support.memory cimport make_room
from .params cimport ENTROPY, GINI, LEARN, SQUARED_ERROR, GrowParams, gaps_break_ties
from .rows cimport CountedColumns, NodeRows, RowBlock, add_storage, carve, origin_of
from .table cimport Column, read
from .workspace cimport Workspace, is_plain, spend

cdef enum:
    MAX_CLASSES = 32
    MIN_COLUMNS = 8  # Fewer would not repay a second pass over a node's rows.
    MIN_ROWS = 16
    ROWS_AT_ONCE = 128


cdef struct Vocabulary:  # One column's values, in the order met. A value's code is its place here.
    double values[<int>MAX_VALUES]
    uint8_t ranks[<int>MAX_VALUES]
    uint8_t guesses[256]  # By a value's hash, its likely code.
    int32_t count  # -1 once the column has a missing value or too many.


cdef bint histograms_apply(const Workspace* work, const NodeRows* rows) noexcept nogil:
    cdef const GrowParams* params = &work.params
    cdef const RowBlock* block = rows.block
    cdef Py_ssize_t row
    if not (
        work.fast_paths & COUNTED_COLUMNS and work.fast_paths & SCANNERS
        and gaps_break_ties(params) and block.is_small and params.missing == LEARN
        and params.formula <= SQUARED_ERROR and work.data.n_outputs == 1
        and work.data.slot_starts[1] <= MAX_CLASSES
        and work.data.n_columns >= MIN_COLUMNS and block.n_rows >= MIN_ROWS
    ):
        return False
    if block.weights == NULL:
        return True
    for row in range(block.n_rows):
        if block.weights[row] < 1e-60:  # Products of two weights and a residual must not vanish.
            return False
    # A histogram of weights does not count rows, and entropy is looked up by whole numbers.
    return params.min_leaf_rows == 1 and (params.formula != ENTROPY or block.counts != NULL)


cdef int32_t most_values(const Workspace* work, const NodeRows* rows) noexcept nogil:
    """Every node pays for every value and class, however few rows it has, so small leaves allow fewer."""
    cdef const GrowParams* params = &work.params
    cdef Py_ssize_t leaf_rows = rows.count >> min(params.max_depth - rows.depth, 31)
    # These are where sorting caught up on full trees, with up to ten classes.
    cdef Py_ssize_t limit = 32 if params.formula == GINI else 20 if params.formula == ENTROPY else 8
    leaf_rows = max(leaf_rows, params.min_split_rows // 2, rows.count // (params.max_leaves or rows.count))
    return min((limit * min(leaf_rows, 8)) >> (work.data.slot_starts[1] > 10), <int>MAX_VALUES)


cdef int32_t look_up(Vocabulary* known, double value, int32_t limit) noexcept nogil:
    """The code of a value, which is added if it is new and there is room. Otherwise -1."""
    cdef int32_t code
    for code in range(known.count):
        if known.values[code] == value:
            return code
    if known.count == limit or value != value:
        return -1
    known.values[known.count] = value
    known.count += 1
    return known.count - 1


cdef inline bint code_cells(
    Vocabulary* known, Column source, const Py_ssize_t* origins, Py_ssize_t count, int32_t limit,
    uint8_t* codes,
) noexcept nogil:
    """Write the codes of some cells, and return whether the column still has few values."""
    cdef Py_ssize_t i
    cdef uint64_t bits
    cdef int32_t code
    cdef double value
    for i in range(count):
        value = read(&source, origins[i])
        memcpy(&bits, &value, 8)
        bits = hashed(bits) >> 56
        code = known.guesses[bits]
        if known.values[code] != value:
            code = look_up(known, value, limit)
            if code < 0:
                return False
            known.guesses[bits] = code
        codes[i] = code
    return True


cdef Py_ssize_t code_columns(
    const Workspace* work, const RowBlock* block, Vocabulary* known, int32_t limit, uint8_t* codes
) noexcept nogil:
    """Write each column's codes, one column after another. Returns how many have few values."""
    cdef Py_ssize_t origins[<int>ROWS_AT_ONCE]
    cdef Py_ssize_t start = 0, i, count, column, n_few = work.data.n_columns
    while start < block.n_rows and n_few >= MIN_COLUMNS:
        count, n_few = min(<Py_ssize_t>ROWS_AT_ONCE, block.n_rows - start), 0
        for i in range(count):
            origins[i] = origin_of(block, start + i)
        for column in range(work.data.n_columns):
            if known[column].count >= 0 and not code_cells(
                &known[column], work.data.cells.columns[column], origins, count, limit,
                codes + column * block.n_rows + start,
            ):
                known[column].count = -1
            n_few += known[column].count >= 0
        start += count
    return n_few


cdef void write_ranks(
    RowBlock* block, Vocabulary* known, const uint8_t* codes, Py_ssize_t slot
) noexcept nogil:
    cdef uint8_t* ranks = block.counted.ranks + slot
    cdef Py_ssize_t code, other, row, stride = block.counted.stride
    for code in range(known.count):
        known.ranks[code] = 0
        for other in range(known.count):
            known.ranks[code] += known.values[other] < known.values[code]
    for row in range(block.n_rows):
        ranks[row * stride] = known.ranks[codes[row]]


cdef int count_few_values(Workspace* work, const NodeRows* rows) except -1 nogil:
    """Fill in the block's counted columns, if there are enough, and list the others as sorted."""
    cdef RowBlock* block = rows.block
    cdef Py_ssize_t column, n_values, n_columns = work.data.n_columns
    if not histograms_apply(work, rows):
        return 0
    make_room(&work.scratch.vocabularies, n_columns, sizeof(Vocabulary))
    make_room(&work.scratch.sort_space, n_columns, block.n_rows)
    cdef Vocabulary* known = <Vocabulary*>work.scratch.vocabularies
    for column in range(n_columns):
        memset(known[column].guesses, 0, sizeof(known.guesses))
        known[column].values[0], known[column].count = NAN, 0 if is_plain(work, column) else -1
    cdef Py_ssize_t n_few = code_columns(work, block, known, most_values(work, rows), work.scratch.sort_space)
    if n_few < MIN_COLUMNS:
        return 0
    cdef CountedColumns* counted = &block.counted
    cdef char* space = <char*>add_storage(block, 8 * n_columns + n_few * block.n_rows + RANKS_PADDING)
    counted.slots = <int32_t*>carve(&space, 4 * n_columns)
    counted.listed = <int32_t*>carve(&space, 4 * n_columns)
    counted.ranks, counted.stride = <uint8_t*>space, n_few
    cdef int32_t* others = counted.listed + n_few
    block.sorted.listed, block.sorted.count = others, 0
    for column in range(n_columns):
        if known[column].count < 0:
            others[block.sorted.count], counted.slots[column] = column, -1
            block.sorted.count += 1
    for n_values in range(MAX_VALUES, 0, -1):
        for column in range(n_columns):
            if known[column].count == n_values:
                write_ranks(
                    block, &known[column], work.scratch.sort_space + column * block.n_rows, counted.count
                )
                counted.listed[counted.count], counted.slots[column] = column, counted.count
                block.sorted.n_distinct[column] = n_values
                counted.count += 1
    return spend(work, 2 * n_columns * block.n_rows)
