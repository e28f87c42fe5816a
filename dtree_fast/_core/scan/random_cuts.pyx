"""Bound the gains of the random splitter's cuts in a dense table, many columns at a time.

The inner loops run across columns, so they vectorise, and a row-major table is read in order.
"""

from libc.math cimport INFINITY, M_LOG2E
from libc.string cimport memset

from ..criteria.formulas cimport squared_gain
from ..data.node cimport Columns, NodeStats, OutputStats, column_at
from ..data.params cimport ENTROPY, LEARN, OTHER_FORMULA, POISSON, classifies
from ..data.rows cimport origin_of, weight_of
from ..data.table cimport Column
from ..data.views cimport random_threshold
from ..data.workspace cimport Workspace, spend
from ..support.fast_paths cimport RANDOM_CUT_BOUNDS
from ..support.memory cimport make_room

cdef enum:
    WIDTH = 32
    HEIGHT = 96


cdef enum Left:  # Which values a cut sends left.
    LOW
    LOW_OR_MISSING
    KNOWN


cdef struct Tile:  # Some rows of a few columns.
    Column sources[<int>WIDTH]
    Py_ssize_t width
    bint is_run  # The columns are adjacent float32s.
    Py_ssize_t first_row  # In the node's list, or -1.
    Py_ssize_t height
    double cells[<int>HEIGHT][<int>WIDTH]
    double thresholds[<int>WIDTH]


cdef void load(const NodeStats* node, Tile* tile, Py_ssize_t first_row) noexcept nogil:
    cdef Py_ssize_t origins[<int>HEIGHT]
    cdef Py_ssize_t i, j
    cdef Column source = tile.sources[0]
    cdef const float* run
    if tile.first_row == first_row:
        return
    tile.first_row, tile.height = first_row, min(<Py_ssize_t>HEIGHT, node.rows.count - first_row)
    for i in range(tile.height):
        origins[i] = origin_of(node.rows.block, node.row_ids[first_row + i])
    if tile.is_run:
        for i in range(tile.height):
            run = <const float*>(source.data + origins[i] * source.stride)
            for j in range(tile.width):
                tile.cells[i][j] = run[j]
        return
    for j in range(tile.width):
        source = tile.sources[j]
        if source.wide:
            for i in range(tile.height):
                tile.cells[i][j] = (<const double*>(source.data + origins[i] * source.stride))[0]
        else:
            for i in range(tile.height):
                tile.cells[i][j] = (<const float*>(source.data + origins[i] * source.stride))[0]


cdef bint draw_thresholds(const Workspace* work, Columns columns, Tile* tile) noexcept nogil:
    """Returns whether any value is missing."""
    cdef double least[<int>WIDTH]
    cdef double most[<int>WIDTH]
    cdef double nan_if_missing[<int>WIDTH]  # A sum, so that the loop stays in floats.
    cdef Py_ssize_t first = 0, i, j
    cdef double value
    cdef bint any_missing = False
    for j in range(tile.width):
        least[j], most[j], nan_if_missing[j] = INFINITY, -INFINITY, 0
    while first < work.node.rows.count:
        load(work.node, tile, first)
        first += tile.height
        for i in range(tile.height):
            for j in range(tile.width):
                value = tile.cells[i][j]
                least[j], most[j] = min(least[j], value), max(most[j], value)
                nan_if_missing[j] += value - value
    for j in range(tile.width):
        any_missing |= nan_if_missing[j] != 0
        tile.thresholds[j] = random_threshold(
            work.node.rows.seed, column_at(columns, columns.first + j), least[j], most[j]
        )
    return any_missing


cdef inline void add_row(
    const Tile* tile, Py_ssize_t i, Left left, double amount, double* sums
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double value
    for j in range(tile.width):
        value = tile.cells[i][j]
        if left == LOW:
            sums[j] += amount if value <= tile.thresholds[j] else 0.0
        elif left == LOW_OR_MISSING:
            sums[j] += 0.0 if value > tile.thresholds[j] else amount
        else:
            sums[j] += amount if value == value else 0.0


cdef inline void raise_bounds(
    const Workspace* work, Tile* tile, Left left, double* sums, double* bounds
) noexcept nogil:
    """`sums` has a row for the left sides' weights, and one for each class or for the residuals."""
    cdef const NodeStats* node = work.node
    cdef const OutputStats* stats = node.outputs
    cdef bint has_classes = classifies(&work.params)
    cdef Py_ssize_t first = 0, i, j, place, n_places = stats.n_present if has_classes else 1
    cdef Py_ssize_t row, width = tile.width
    cdef double squares[<int>WIDTH]
    cdef double weight, share, factor, excess, product
    memset(sums, 0, (n_places + 1) * width * sizeof(double))
    while first < node.rows.count:
        load(node, tile, first)
        for i in range(tile.height):
            row = node.row_ids[first + i]
            weight = weight_of(node.weights, row)
            if has_classes:
                add_row(tile, i, left, weight, sums + width * (1 + stats.places[stats.labels[row]]))
            else:
                add_row(tile, i, left, weight, sums)
                add_row(tile, i, left, weight * stats.residuals[row], sums + width)
        first += tile.height
    for place in range(n_places if has_classes else 0):
        for j in range(width):
            sums[j] += sums[width * (1 + place) + j]
    memset(squares, 0, sizeof(squares))
    for place in range(n_places):
        share = stats.class_weights[stats.present[place]] / node.weight if has_classes else 0.0
        # Entropy and deviance fall by no more than Pearson's chi-squared statistic.
        factor = M_LOG2E / share if work.params.formula == ENTROPY else 1.0
        factor = 1 / stats.prediction if work.params.formula == POISSON else factor
        for j in range(width):
            excess = sums[width * (1 + place) + j] - share * sums[j]
            squares[j] += excess * excess * factor
    for j in range(width):
        product = sums[j] * (node.weight - sums[j])
        if product > 0.25 * node.lightest_weight * node.weight:
            bounds[j] = max(bounds[j], squares[j] * squared_gain(1.0, sums[j], node.weight))


cdef int bound_drawn_cuts(Workspace* work, Columns columns, double* bounds) except -1 nogil:
    """Give each column a gain that its cut does not exceed."""
    cdef const NodeStats* node = work.node
    make_room(&work.scratch.random_cut_sums, (node.outputs.n_present + 2) * <int>WIDTH, sizeof(double))
    cdef double* sums = work.scratch.random_cut_sums
    # The right sides come from a subtraction, which very uneven weights would spoil.
    cdef bint applies = (
        work.data.n_outputs == 1 and work.params.formula != OTHER_FORMULA
        and work.fast_paths & RANDOM_CUT_BOUNDS
        and node.lightest_weight > 1e-8 * node.weight and node.lightest_weight * node.cost > 1e-250
    )
    cdef bint is_unknown
    cdef Py_ssize_t j
    cdef Tile tile
    while columns.first < columns.end:
        tile.width, tile.first_row = min(<Py_ssize_t>WIDTH, columns.end - columns.first), -1
        tile.is_run = work.data.cells.column_stride == 4 and columns.listed == NULL
        for j in range(tile.width):
            tile.sources[j] = work.data.cells.columns[column_at(columns, columns.first + j)]
            bounds[columns.first + j] = -INFINITY
        tile.is_run &= not tile.sources[0].wide
        is_unknown = not applies
        if applies and draw_thresholds(work, columns, &tile):
            is_unknown = work.params.missing != LEARN
            raise_bounds(work, &tile, LOW_OR_MISSING, sums, bounds + columns.first)
            raise_bounds(work, &tile, KNOWN, sums, bounds + columns.first)
        if not is_unknown:
            raise_bounds(work, &tile, LOW, sums, bounds + columns.first)
        for j in range(columns.first, columns.first + tile.width):
            if is_unknown or work.data.n_levels[column_at(columns, j)]:
                bounds[j] = INFINITY
            elif node.weights != NULL:
                bounds[j] = bounds[j] * 1.001 + node.tolerance
        columns.first += tile.width
        spend(work, 2 * tile.width * node.rows.count)
    return 0
