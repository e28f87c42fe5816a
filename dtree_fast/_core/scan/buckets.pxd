# A large node's rows, summed by column and by the leading bits of their codes.

from libc.stdint cimport int32_t

from ..data.node cimport Span
from ..data.params cimport classifies
from ..data.rows cimport NodeRows, RowBlock
from ..data.workspace cimport Workspace
from ..support.lanes cimport add_four, add_pair

cdef enum:  # What a bucket sums. Three classes or more have a weight each from TOTAL on.
    ROWS = 0
    WEIGHT = 1
    TOTAL = 2  # Of weight × (target - centre), where two classes are the targets 0 and 1,
    SUM_OF_SQUARES = 3  # and of weight × (target - centre)².
    MAX_BUCKET_CLASSES = 16
    MAX_WIDTH = TOTAL + MAX_BUCKET_CLASSES
    COARSE_BITS = 8
    FINEST_BITS = 12


cdef struct Buckets:
    double* sums  # For each column, running totals: of no bucket, of the first, of the first two...
    Py_ssize_t n_columns
    Py_ssize_t width  # The sums that a bucket has.
    int bits  # The leading bits of a code that name its bucket.
    double centre
    # The size of the node whose rows were summed. A descendant that gets its sums by subtraction
    # inherits that node's rounding errors.
    double first_rows
    double first_weight
    double first_squares


cdef struct RowFigures:  # What a row adds to a bucket: its weight, and its figure, a label or centred target.
    const double* weights
    const int32_t* labels
    const double* targets
    double centre
    bint has_many_classes


cdef Buckets* fill_buckets(
    Workspace* work, const NodeRows* rows, Span columns, int bits, double centre
) except NULL nogil
cdef void subtract_buckets(Buckets* whole, const Buckets* part) noexcept nogil


cdef inline bint has_many_classes(const Workspace* work) noexcept nogil:
    return classifies(&work.params) and not work.data.labels_in_entries


cdef inline Py_ssize_t bucket_width(const Workspace* work) noexcept nogil:
    return TOTAL + work.data.slot_starts[1] if has_many_classes(work) else 4


cdef inline double* sums_of(const Buckets* buckets, Py_ssize_t position) noexcept nogil:
    return buckets.sums + position * ((1 << buckets.bits) + 1) * buckets.width


cdef inline RowFigures figures_of(const Workspace* work, const RowBlock* block, double centre) noexcept nogil:
    return RowFigures(block.weights, block.labels, block.targets, centre, has_many_classes(work))


cdef inline double figure_of(RowFigures rows, Py_ssize_t row) noexcept nogil:
    return rows.labels[row] if rows.labels != NULL else rows.targets[row] - rows.centre


cdef inline void add_to_bucket(double* sums, double weight, double figure, bint is_class) noexcept nogil:
    if is_class:
        add_pair(sums, 1, weight)
        sums[TOTAL + <Py_ssize_t>figure] += weight
    else:
        add_four(sums, 1, weight, weight * figure, weight * figure * figure)


cdef inline void add_up_buckets(double* sums, Py_ssize_t n_buckets, Py_ssize_t width) noexcept nogil:
    """Turn the sums of buckets, which follow a starting total, into running totals."""
    cdef Py_ssize_t i
    cdef double rows = sums[0], weight = sums[1], total = sums[2], squares = sums[3]
    if width == 4:  # The totals then stay in registers.
        for _ in range(n_buckets):
            sums += 4
            rows, weight = rows + sums[0], weight + sums[1]
            total, squares = total + sums[2], squares + sums[3]
            sums[0], sums[1], sums[2], sums[3] = rows, weight, total, squares
    else:
        for i in range(n_buckets * width):
            sums[i + width] += sums[i]
