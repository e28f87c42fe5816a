"""Send rows down all the trees of a forest in one call.

Pairs of a tree and a row advance together, without branches, so that their cache misses overlap.
They are taken tree by tree, which keeps a tree in the cache for many rows, fills the descents even
for one row, and sums each row's answers in the same order however the rows are divided.
"""

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t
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
    ForestStep,
    ForestTest,
)
from .route cimport choose_child
from ..data.table cimport DENSE, Cells, Column, Table, read
from ..support.memory cimport Vector, append, release

cdef enum:
    BATCH = 256
    # A table that is not a row-major matrix is copied into one, once for all the trees, in parts of
    # this many cells.
    COPIED_CELLS = 1 << 17

cdef enum Loop:  # From the quickest to the most general. All but the first read doubles.
    FLOATS
    DOUBLES
    WITH_NAN
    WITH_BITS
    WITH_BITS_AND_NAN
    ANY_STEP

cdef struct Descent:
    const ForestStep* step
    const char* cells  # The row's.
    Py_ssize_t place  # In the arrays of a `Batch`.

cdef struct Batch:
    Descent descents[<int>BATCH]
    const ForestStep* leaves[<int>BATCH]
    int32_t trees[<int>BATCH]
    int32_t rows[<int>BATCH]

cdef struct Pass:  # Some rows on their way through the forest.
    const Packing** trees
    Py_ssize_t n_trees
    uint32_t all_flags
    double scale
    const Cells* cells
    Py_ssize_t first_row, n_rows
    Column matrix  # Where the first of these rows starts, and how far on the next does.
    double* sums  # A row of `width` for each of these rows, or NULL to fill `leaves` likewise.
    Py_ssize_t* leaves
    Py_ssize_t width


cdef inline uint64_t bit_of(double code) noexcept nogil:
    """A level's code, or 63 if it is larger or unseen. Any other value gives some bit, harmlessly."""
    cdef ForestTest word
    # Adding 1.5 × 2**52 leaves a whole number in the low bits, where a cast of NaN would be undefined.
    word.threshold = code + 6755399441055744.0
    return min(<uint32_t>word.bits, <uint32_t>63)


cdef inline bint is_listed(const float* codes, Py_ssize_t count, double value) noexcept nogil:
    cdef Py_ssize_t half
    while count > 1:
        half = count >> 1
        codes += half * (codes[half] <= value)
        count -= half
    return count and codes[0] == value


cdef uint32_t looked_up(
    const Pass* rows, const Batch* batch, const Descent* descent, double value
) noexcept nogil:
    """The child at a step that asks or has a list."""
    cdef const ForestStep* step = descent.step
    cdef const Packing* tree = rows.trees[batch.trees[descent.place]]
    cdef int32_t decider
    if step.column & ASKS:
        return choose_child(
            tree.records.nodes + (step - <const ForestStep*>tree.steps.data), tree.records.splits,
            tree.records.branches, rows.cells, rows.first_row + batch.rows[descent.place], &decider,
        )
    if value != value:
        return step.column & NAN_GOES_RIGHT != 0
    return (step.column & UNLISTED_GO_RIGHT != 0) ^ is_listed(
        <const float*>tree.levels.data + step.test.levels.first, step.test.levels.count, value
    )


cdef inline size_t chosen(
    const Pass* rows, Loop loop, const Batch* batch, const Descent* descent
) noexcept nogil:
    """The child that a descent takes, or 0 at a leaf."""
    cdef const ForestStep* step = descent.step
    if loop == FLOATS:
        return (<const float*>descent.cells)[step.column & COLUMN_MASK] > step.test.threshold
    cdef double value = (<const double*>descent.cells)[step.column & COLUMN_MASK]
    cdef size_t child = value > step.test.threshold, of_level
    if loop == DOUBLES:
        return child
    if loop == ANY_STEP and step.column & (HAS_LIST | ASKS):
        return looked_up(rows, batch, descent, value)
    if loop >= WITH_BITS:
        of_level = step.test.bits >> bit_of(value)
        child ^= (child ^ of_level) & (step.column & HAS_BITS != 0)
    if loop == WITH_BITS:
        return child
    return child ^ ((child ^ (step.column & NAN_GOES_RIGHT != 0)) & (value != value))


cdef inline void descend(const Pass* rows, Loop loop, Batch* batch, Py_ssize_t count) noexcept nogil:
    """Find the leaves of a batch's first `count` descents."""
    cdef double depth = rows.trees[batch.trees[0]].mean_depth
    # Arrivals are checked only every few steps, for the reason given in `steps.pack_steps`.
    cdef int _, n_steps = 1 + <int>min(0.75 * depth, 31.0)
    cdef Py_ssize_t i, moving
    cdef Descent* descent
    while count:
        for _ in range(n_steps):
            for i in range(count):
                descent = &batch.descents[i]
                descent.step += descent.step.to_children + chosen(rows, loop, batch, descent)
        moving, n_steps = 0, 1 + <int>min(0.2 * depth, 7.0)
        for i in range(count):
            descent = &batch.descents[i]
            batch.leaves[descent.place], batch.descents[moving] = descent.step, descent[0]
            moving += batch.descents[moving].step.to_children != 0
        count = moving


cdef inline void add_answers(const Pass* rows, const Batch* batch, Py_ssize_t count) noexcept nogil:
    cdef const Packing* tree
    cdef const double* answers
    cdef const int32_t* slots
    cdef double* sums
    cdef uint64_t bits
    cdef Py_ssize_t i, k
    for i in range(count):
        tree, bits = rows.trees[batch.trees[i]], batch.leaves[i].test.bits
        sums = rows.sums + batch.rows[i] * rows.width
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


cdef void route_matrix(const Pass* rows) noexcept nogil:
    cdef Batch batch
    cdef Py_ssize_t count, i, tree = 0, row = 0
    while tree < rows.n_trees:
        count = 0
        while count < BATCH and tree < rows.n_trees:
            batch.descents[count] = Descent(
                <const ForestStep*>rows.trees[tree].steps.data, rows.matrix.data + row * rows.matrix.stride,
                count,
            )
            batch.trees[count], batch.rows[count] = tree, row
            count, row = count + 1, row + 1
            if row == rows.n_rows:
                tree, row = tree + 1, 0
        if not rows.matrix.wide:
            descend(rows, FLOATS, &batch, count)
        elif rows.all_flags & (HAS_LIST | ASKS):
            descend(rows, ANY_STEP, &batch, count)
        elif rows.all_flags & HAS_BITS and rows.cells.lacks_nan:
            descend(rows, WITH_BITS, &batch, count)
        elif rows.all_flags & HAS_BITS:
            descend(rows, WITH_BITS_AND_NAN, &batch, count)
        elif rows.cells.lacks_nan:
            descend(rows, DOUBLES, &batch, count)
        else:
            descend(rows, WITH_NAN, &batch, count)
        if rows.sums:
            add_answers(rows, &batch, count)
            continue
        for i in range(count):
            rows.leaves[batch.rows[i] * rows.width + batch.trees[i]] = (
                batch.leaves[i] - <const ForestStep*>rows.trees[batch.trees[i]].steps.data
            )


cdef inline void scatter(const Pass* rows, double* copy, bint erases) noexcept nogil:
    cdef const Cells* cells = rows.cells
    cdef Py_ssize_t row, at
    for row in range(rows.first_row, rows.first_row + rows.n_rows):
        for at in range(cells.starts[row], cells.starts[row + 1]):
            copy[cells.indices[at]] = 0 if erases else read(&cells.stored, at)
        copy += cells.n_columns


cdef int route_copies(Pass rows) except -1 nogil:
    cdef const Cells* cells = rows.cells
    cdef Py_ssize_t i, j, width = cells.n_columns, end = rows.first_row + rows.n_rows
    cdef Py_ssize_t height = min(rows.n_rows, 1 + COPIED_CELLS // width)
    cdef double* copy = <double*>calloc(height * width, sizeof(double))
    if copy == NULL:
        with gil:
            raise MemoryError(f"Could not allocate {height:,} rows of {width:,} columns.")
    rows.matrix = Column(<const char*>copy, width * sizeof(double), True)
    while rows.first_row < end:
        rows.n_rows = min(height, end - rows.first_row)
        if cells.storage == DENSE:
            for j in range(width):
                for i in range(rows.n_rows):
                    copy[i * width + j] = read(&cells.columns[j], rows.first_row + i)
            route_matrix(&rows)
        else:
            scatter(&rows, copy, False)
            route_matrix(&rows)
            scatter(&rows, copy, True)
        rows.first_row += rows.n_rows
        if rows.sums:
            rows.sums += rows.n_rows * rows.width
        else:
            rows.leaves += rows.n_rows * rows.width
    free(copy)
    return 0


cdef int route(Pass rows, const Cells* cells, Py_ssize_t first) except -1 nogil:
    rows.cells, rows.first_row = cells, first
    if not cells.is_matrix:
        return route_copies(rows)
    rows.matrix = cells.columns[0]
    rows.matrix.data += first * rows.matrix.stride
    cdef bint only_compares = cells.lacks_nan and not rows.all_flags & (HAS_BITS | HAS_LIST | ASKS)
    if cells.column_stride != (8 if rows.matrix.wide else 4) or not (rows.matrix.wide or only_compares):
        return route_copies(rows)
    route_matrix(&rows)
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

    def write_means(self, Table table not None, Py_ssize_t first, double[:, ::1] means not None):
        """The trees' mean answer in each slot. `means` must hold zeros."""
        cdef Pass rows = self.blank
        cdef Py_ssize_t at
        rows.sums, rows.n_rows, rows.width = &means[0, 0], means.shape[0], means.shape[1]
        with nogil:
            route(rows, &table.cells, first)
        for at in range(rows.n_rows * rows.width):
            rows.sums[at] /= rows.n_trees * rows.scale

    def write_leaves(self, Table table not None, Py_ssize_t first, Py_ssize_t[:, ::1] leaves not None):
        """The leaf in each tree."""
        cdef Pass rows = self.blank
        rows.leaves, rows.n_rows, rows.width = &leaves[0, 0], leaves.shape[0], leaves.shape[1]
        with nogil:
            route(rows, &table.cells, first)
