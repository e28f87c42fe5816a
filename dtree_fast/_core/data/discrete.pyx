"""Find a block's discrete columns, those of few values, and give each of their cells its rank in one byte.

Such columns are never sorted or partitioned. `scan.histograms` searches them.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..support.fast_paths cimport DISCRETE_COLUMNS, SCANNERS
from ..support.hashing cimport hashed
from ..support.memory cimport make_room
from .params cimport BINARY, CART, ENTROPY, GINI, LEARN, SQUARED_ERROR, GrowParams
from .rows cimport DiscreteColumns, NodeRows, RowBlock, add_storage, carve, origin_of, ranks_of
from .table cimport Column, read
from .workspace cimport Workspace, is_plain, spend

cdef enum:
    MAX_CLASSES = 32
    MIN_COLUMNS = 8  # Fewer would not repay a second pass over a node's rows.
    MIN_ROWS = 16
    ROWS_AT_ONCE = 128


cdef struct DistinctValues:  # One column's values, in the order met. A value's number is its place here.
    double values[<int>MAX_VALUES]
    uint8_t ranks[<int>MAX_VALUES]
    uint8_t guesses[256]  # By a value's hash, its likely number.
    int32_t count  # -1 once the column has a missing value or too many.


cdef bint histograms_apply(const Workspace* work, const NodeRows* rows) noexcept nogil:
    cdef const GrowParams* params = &work.params
    cdef const RowBlock* block = rows.block
    cdef Py_ssize_t row
    if not (
        work.fast_paths & DISCRETE_COLUMNS and work.fast_paths & SCANNERS
        and params.selection == CART and params.numeric == BINARY and params.missing == LEARN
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
    """The most values that a discrete column may have.

    Every node pays for every value and class, however few rows it has, so small leaves allow fewer.
    """
    cdef const GrowParams* params = &work.params
    cdef Py_ssize_t leaf_rows = rows.count >> min(params.max_depth - rows.depth, 31)
    # These are where sorting caught up on full trees, with up to ten classes.
    cdef Py_ssize_t limit = 32 if params.formula == GINI else 20 if params.formula == ENTROPY else 8
    leaf_rows = max(leaf_rows, params.min_split_rows // 2, rows.count // (params.max_leaves or rows.count))
    return min((limit * min(leaf_rows, 8)) >> (work.data.slot_starts[1] > 10), <int>MAX_VALUES)


cdef int32_t look_up(DistinctValues* known, double value, int32_t limit) noexcept nogil:
    """The number of a value, which is added if it is new and there is room. Otherwise -1."""
    cdef int32_t number
    for number in range(known.count):
        if known.values[number] == value:
            return number
    if known.count == limit or value != value:
        return -1
    known.values[known.count] = value
    known.count += 1
    return known.count - 1


cdef inline bint number_cells(
    DistinctValues* known, Column source, const Py_ssize_t* origins, Py_ssize_t count, int32_t limit,
    uint8_t* numbers,
) noexcept nogil:
    """Write the numbers of some cells, and return whether the column still has few values."""
    cdef Py_ssize_t i
    cdef uint64_t bits
    cdef int32_t number
    cdef double value
    for i in range(count):
        value = read(&source, origins[i])
        memcpy(&bits, &value, 8)
        bits = hashed(bits) >> 56
        number = known.guesses[bits]
        if known.values[number] != value:
            number = look_up(known, value, limit)
            if number < 0:
                return False
            known.guesses[bits] = number
        numbers[i] = number
    return True


cdef Py_ssize_t number_columns(Workspace* work, const NodeRows* rows, Py_ssize_t n_rows) except -1 nogil:
    """Find the distinct values of the block's first rows, and return how many columns have few values.

    Their numbers are left in `scratch.sort_space`, one column after another.
    """
    cdef Py_ssize_t origins[<int>ROWS_AT_ONCE]
    cdef Py_ssize_t start = 0, i, count, column, n_discrete = work.data.n_columns
    cdef int32_t limit = most_values(work, rows)
    make_room(&work.scratch.distinct_values, work.data.n_columns, sizeof(DistinctValues))
    make_room(&work.scratch.sort_space, work.data.n_columns, n_rows)
    cdef DistinctValues* known = <DistinctValues*>work.scratch.distinct_values
    for column in range(work.data.n_columns):
        memset(known[column].guesses, 0, sizeof(known.guesses))
        known[column].values[0], known[column].count = NAN, 0 if is_plain(work, column) else -1
    while start < n_rows and n_discrete >= MIN_COLUMNS:
        count, n_discrete = min(<Py_ssize_t>ROWS_AT_ONCE, n_rows - start), 0
        for i in range(count):
            origins[i] = origin_of(rows.block, start + i)
        for column in range(work.data.n_columns):
            if known[column].count >= 0 and not number_cells(
                &known[column], work.data.cells.columns[column], origins, count, limit,
                work.scratch.sort_space + column * n_rows + start,
            ):
                known[column].count = -1
            n_discrete += known[column].count >= 0
        start += count
        spend(work, count * n_discrete)
    return n_discrete


cdef int is_mostly_discrete(Workspace* work, const NodeRows* rows) except -1 nogil:
    """Guess from the root's first rows whether most columns are discrete."""
    cdef Py_ssize_t least = max(<Py_ssize_t>MIN_COLUMNS, work.data.n_columns * 2 // 3)
    return histograms_apply(work, rows) and number_columns(work, rows, min(rows.count, 256)) >= least


cdef int lay_out_discrete(const Workspace* work, RowBlock* block, Py_ssize_t count) except -1 nogil:
    """Make room for so many discrete columns, and for the list of the sorted ones after theirs."""
    cdef Py_ssize_t n_columns = work.data.n_columns
    cdef DiscreteColumns* discrete = &block.discrete
    cdef char* space = <char*>add_storage(block, 12 * n_columns + count * block.n_rows + RANKS_PADDING)
    discrete.indices = <int32_t*>carve(&space, 12 * n_columns)
    discrete.listed, discrete.n_values = discrete.indices + n_columns, discrete.indices + 2 * n_columns
    discrete.ranks, discrete.count, discrete.stride = <uint8_t*>space, count, count
    block.sorted.listed, block.sorted.count = discrete.listed + count, n_columns - count
    return 0


cdef void write_ranks(const Workspace* work, RowBlock* block) noexcept nogil:
    """Turn the numbers, which are in the order met, into ranks, and lay them out by row."""
    cdef DiscreteColumns discrete = block.discrete
    cdef Py_ssize_t start = 0, index, number, other, row, n_rows = block.n_rows
    cdef const uint8_t* numbers
    cdef DistinctValues* known
    while start < n_rows:
        for index in range(discrete.count):
            known = <DistinctValues*>work.scratch.distinct_values + discrete.listed[index]
            for number in range(known.count if start == 0 else 0):
                known.ranks[number] = 0
                for other in range(known.count):
                    known.ranks[number] += known.values[other] < known.values[number]
            numbers = work.scratch.sort_space + discrete.listed[index] * n_rows
            for row in range(start, min(start + ROWS_AT_ONCE, n_rows)):
                discrete.ranks[row * discrete.stride + index] = known.ranks[numbers[row]]
        start += ROWS_AT_ONCE


cdef int find_discrete(Workspace* work, const NodeRows* rows) except -1 nogil:
    """Fill in the block's discrete columns, if there are enough, and list the others as sorted."""
    cdef RowBlock* block = rows.block
    cdef Py_ssize_t column, n_values, index = 0, n_discrete = 0
    if histograms_apply(work, rows):
        n_discrete = number_columns(work, rows, block.n_rows)
    if n_discrete < MIN_COLUMNS:
        return 0
    lay_out_discrete(work, block, n_discrete)
    cdef const DistinctValues* known = <const DistinctValues*>work.scratch.distinct_values
    for n_values in range(MAX_VALUES, -2, -1):  # This ends with the columns that must be sorted.
        for column in range(work.data.n_columns):
            if known[column].count == n_values:
                block.discrete.listed[index], block.discrete.n_values[index] = column, n_values
                block.discrete.indices[column] = index if n_values > 0 else -1
                block.sorted.n_distinct[column] = n_values
                index += 1
    write_ranks(work, block)
    return 0


cdef int copy_discrete(const Workspace* work, const NodeRows* rows, RowBlock* block) except -1 nogil:
    """Give a node's new block its discrete columns. A small one ranks them among its own rows."""
    cdef DiscreteColumns old = rows.block.discrete
    cdef Py_ssize_t row, index, rank, n_present, count = old.count, n_rows = block.n_rows
    cdef uint8_t new_ranks[<int>MAX_VALUES]
    cdef uint32_t present, every
    lay_out_discrete(work, block, count)
    memcpy(block.discrete.indices, old.indices, 12 * work.data.n_columns)
    cdef uint8_t* ranks = block.discrete.ranks
    for row in range(n_rows):
        memcpy(ranks + row * count, ranks_of(rows.block, rows.block.row_ids[rows.start + row]), count)
    for index in range(count if block.is_small else 0):
        present, every, row = 0, <uint32_t>-1 >> (32 - old.n_values[index]), 0
        while row < n_rows and present != every:
            present |= <uint32_t>1 << ranks[row * count + index]
            row += 1
        n_present = 0
        for rank in range(old.n_values[index]):
            new_ranks[rank] = n_present
            n_present += present >> rank & 1
        block.sorted.n_distinct[old.listed[index]] = n_present
        for row in range(n_rows if present & (present + 1) else 0):
            ranks[row * count + index] = new_ranks[ranks[row * count + index]]
    return 0
