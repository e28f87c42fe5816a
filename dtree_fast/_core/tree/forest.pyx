"""Send rows down all the trees of a forest in one call.

Pairs of a tree and a row advance together, without branches, so that their cache misses overlap.
They are taken tree by tree, which keeps a tree in the cache for many rows, fills the lanes even
for one row, and sums each row's answers in the same order however the rows are divided.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from .packed cimport (
    ASKS,
    COLUMN_MASK,
    HAS_BITS,
    HAS_LIST,
    NAN_GOES_RIGHT,
    UNLISTED_GO_RIGHT,
    PackedTree,
    Packing,
    Step,
)
from .route cimport choose_child
from ..data.table cimport DENSE, Cells, Column, Table, read
from ..support.memory cimport Vector, append, release

cdef enum:
    LANES = 256
    UNPACKED_CELLS = 1 << 20  # Sparse rows are made dense once for all the trees, so many at a time.

cdef enum Reading:
    FLOAT_ROWS  # Row-major and without NaN.
    DOUBLE_ROWS
    COLUMNS

cdef struct Lane:
    const Step* step
    const char* cells  # The row, in a matrix.
    uint32_t row
    uint32_t place  # In the arrays of a `Block`.

cdef struct Block:
    Lane lanes[<int>LANES]
    const Step* leaves[<int>LANES]
    int32_t trees[<int>LANES]
    int32_t rows[<int>LANES]

cdef struct Pass:  # Some dense rows on their way through the forest.
    const Packing** trees
    Py_ssize_t n_trees
    uint32_t all_flags
    double scale
    const Cells* cells
    Py_ssize_t first_row, n_rows
    double* sums  # A row of `width` for each of these rows, or NULL to fill `leaves` likewise.
    Py_ssize_t* leaves
    Py_ssize_t width


cdef inline double cell_for(const Cells* cells, Reading reading, const Lane* lane) noexcept nogil:
    cdef uint32_t column = lane.step.column & COLUMN_MASK
    if reading == FLOAT_ROWS:
        return (<const float*>lane.cells)[column]
    if reading == DOUBLE_ROWS:
        return (<const double*>lane.cells)[column]
    return read(&cells.columns[column], lane.row)


cdef inline uint32_t compared(const Step* step, Reading reading, double value) noexcept nogil:
    cdef bint sends_nan_right = reading == COLUMNS and step.column & NAN_GOES_RIGHT != 0
    return (value > step.test.threshold) | ((value != value) & sends_nan_right)


cdef inline bint is_listed(const float* codes, Py_ssize_t count, double value) noexcept nogil:
    cdef Py_ssize_t half
    while count > 1:
        half = count >> 1
        codes += half * (codes[half] <= value)
        count -= half
    return count and codes[0] == value


cdef inline uint32_t chosen(
    const Pass* rows, const Block* block, const Lane* lane, double value
) noexcept nogil:
    """The child at a step of any kind, or 0 at a leaf."""
    cdef const Step* step = lane.step
    cdef const Packing* tree
    cdef int32_t decider
    cdef uint32_t child, has_bits = step.column & HAS_BITS != 0, is_nan = value != value
    cdef uint64_t code
    if step.column & (HAS_LIST | ASKS):
        tree = rows.trees[block.trees[lane.place]]
        if step.column & ASKS:
            return choose_child(
                tree.records.nodes + (step - <const Step*>tree.steps.data), tree.records.splits,
                tree.records.branches, rows.cells, lane.row, &decider,
            )
        child = (step.column & UNLISTED_GO_RIGHT != 0) ^ is_listed(
            <const float*>tree.levels.data + step.test.levels.first, step.test.levels.count, value
        )
    else:
        # An unseen level's code is negative, and so very large without its sign.
        code = min(<uint64_t><int64_t>max(-1.0, min(63.0, value)), <uint64_t>63)
        child = (has_bits & (step.test.bits >> code)) | ((has_bits ^ 1) & (value > step.test.threshold))
    return (child & (is_nan ^ 1)) | (is_nan & (step.column & NAN_GOES_RIGHT != 0))


cdef inline void descend(
    const Pass* rows, Reading reading, bint only_compares, Block* block, Py_ssize_t count
) noexcept nogil:
    """Find the leaves of a block's first `count` lanes."""
    cdef const Cells* cells = rows.cells
    cdef double value, depth = rows.trees[block.trees[0]].mean_depth
    # These shares of the mean depth balance looks at who has arrived against steps wasted at leaves.
    cdef int _, n_levels = 1 + <int>min(0.75 * depth, 31.0)
    cdef Py_ssize_t i, moving
    cdef Lane* lane
    while count:
        for _ in range(n_levels):
            for i in range(count):
                lane = &block.lanes[i]
                value = cell_for(cells, reading, lane)
                lane.step += <Py_ssize_t>lane.step.to_children + (
                    compared(lane.step, reading, value) if only_compares else chosen(rows, block, lane, value)
                )
        moving, n_levels = 0, 1 + <int>min(0.2 * depth, 7.0)
        for i in range(count):
            lane = &block.lanes[i]
            block.leaves[lane.place], block.lanes[moving] = lane.step, lane[0]
            moving += block.lanes[moving].step.to_children != 0
        count = moving


cdef inline void add_answers(const Pass* rows, const Block* block, Py_ssize_t count) noexcept nogil:
    cdef const Packing* tree
    cdef const double* answers
    cdef const int32_t* slots
    cdef double* sums
    cdef uint64_t bits
    cdef Py_ssize_t i, k
    for i in range(count):
        tree, bits = rows.trees[block.trees[i]], block.leaves[i].test.bits
        sums = rows.sums + block.rows[i] * rows.width
        if bits >> 32 & 1:
            sums[<uint32_t>bits] += 1
            continue
        answers = <const double*>tree.answers.data + <uint32_t>bits
        if tree.is_classifier:
            slots, k = <const int32_t*>tree.slots.data + <uint32_t>bits, 0
            while slots[k] >= 0:
                sums[slots[k]] += answers[k]
                k += 1
            sums[~slots[k]] += answers[k]
        else:
            for k in range(rows.width):
                sums[k] += answers[k] * rows.scale


cdef void route_dense(const Pass* rows) noexcept nogil:
    cdef const Cells* cells = rows.cells
    cdef Column matrix = cells.columns[0]
    cdef bint is_plain = cells.is_matrix and cells.lacks_nan
    is_plain &= cells.column_stride == (8 if matrix.wide else 4)
    cdef Block block
    cdef Py_ssize_t count, i, tree = 0, row = 0
    while tree < rows.n_trees:
        count = 0
        while count < LANES and tree < rows.n_trees:
            block.lanes[count] = Lane(
                <const Step*>rows.trees[tree].steps.data,
                matrix.data + (rows.first_row + row) * matrix.stride, rows.first_row + row, count,
            )
            block.trees[count], block.rows[count] = tree, row
            count, row = count + 1, row + 1
            if row == rows.n_rows:
                tree, row = tree + 1, 0
        if rows.all_flags & (HAS_BITS | HAS_LIST | ASKS):
            descend(rows, COLUMNS, False, &block, count)
        elif not is_plain:
            descend(rows, COLUMNS, True, &block, count)
        elif matrix.wide:
            descend(rows, DOUBLE_ROWS, True, &block, count)
        else:
            descend(rows, FLOAT_ROWS, True, &block, count)
        if rows.sums:
            add_answers(rows, &block, count)
            continue
        for i in range(count):
            rows.leaves[block.rows[i] * rows.width + block.trees[i]] = (
                block.leaves[i] - <const Step*>rows.trees[block.trees[i]].steps.data
            )


cdef inline void scatter(const Pass* rows, const Cells* source, Py_ssize_t first, bint erases) noexcept nogil:
    cdef double* dense = <double*>rows.cells.columns[0].data
    cdef Py_ssize_t row, at
    for row in range(first, first + rows.n_rows):
        for at in range(source.starts[row], source.starts[row + 1]):
            dense[source.indices[at]] = 0 if erases else read(&source.stored, at)
        dense += source.n_columns


cdef int route_sparse(Pass rows) except -1 nogil:
    cdef const Cells* source = rows.cells
    cdef Py_ssize_t j, width = source.n_columns, first = rows.first_row, end = first + rows.n_rows
    cdef Py_ssize_t height = max(1, min(rows.n_rows, UNPACKED_CELLS // width))
    cdef Cells cells = source[0]
    # Plain comparisons read the rows as a matrix, and need only its first column described.
    cdef bint is_plain = source.lacks_nan and not rows.all_flags & (HAS_BITS | HAS_LIST | ASKS)
    cdef Py_ssize_t n_described = 1 if is_plain else width
    cdef Column* columns = <Column*>calloc(1, n_described * sizeof(Column) + height * width * sizeof(double))
    if columns == NULL:
        with gil:
            raise MemoryError(f"Could not allocate a dense row of {width:,} columns.")
    for j in range(n_described):
        columns[j] = Column(<const char*>(columns + n_described) + 8 * j, 8 * width, True)
    cells.storage, cells.is_matrix, cells.columns, cells.column_stride = DENSE, True, columns, 8
    rows.cells, rows.first_row = &cells, 0
    while first < end:
        rows.n_rows = min(height, end - first)
        scatter(&rows, source, first, False)
        route_dense(&rows)
        scatter(&rows, source, first, True)
        first += rows.n_rows
        if rows.sums:
            rows.sums += rows.n_rows * rows.width
        else:
            rows.leaves += rows.n_rows * rows.width
    free(columns)
    return 0


@cython.final
cdef class ForestRouter:
    """It holds no state between calls, so threads can share it.

    Each method fills a row of its result for each row of a dense or CSR table from `first` on.
    The table must have the trees' columns.
    """

    cdef tuple trees
    cdef Vector packings
    cdef Pass blank

    def __init__(self, trees):
        cdef PackedTree tree
        self.trees, self.blank.scale = tuple(trees), 1
        for tree in self.trees:
            (<Packing**>append(&self.packings, 1, sizeof(Packing*)))[0] = &tree.packing
            self.blank.all_flags |= tree.packing.all_flags
            if tree.packing.largest_answer > 1e290:  # Their sum could overflow.
                self.blank.scale = 2.0**-32
        self.blank.trees, self.blank.n_trees = <const Packing**>self.packings.data, self.packings.size

    def __dealloc__(self):
        release(&self.packings)

    cdef int route(self, Pass rows, Table table, Py_ssize_t first) except -1:
        rows.cells, rows.first_row = &table.cells, first
        with nogil:
            if rows.cells.storage == DENSE:
                route_dense(&rows)
            else:
                route_sparse(rows)
        return 0

    def write_means(self, Table table not None, Py_ssize_t first, double[:, ::1] means not None):
        """The trees' mean answer in each slot. `means` must hold zeros."""
        cdef Pass rows = self.blank
        cdef Py_ssize_t at
        rows.sums, rows.n_rows, rows.width = &means[0, 0], means.shape[0], means.shape[1]
        self.route(rows, table, first)
        for at in range(rows.n_rows * rows.width):
            rows.sums[at] /= rows.n_trees * rows.scale

    def write_leaves(self, Table table not None, Py_ssize_t first, Py_ssize_t[:, ::1] leaves not None):
        """The leaf in each tree."""
        cdef Pass rows = self.blank
        rows.leaves, rows.n_rows, rows.width = &leaves[0, 0], leaves.shape[0], leaves.shape[1]
        self.route(rows, table, first)
