"""Pick a scanner for each of a node's columns, and nominate the splits that may win."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from .candidates cimport blank_candidate, is_plain, nominate
from ..scan.general cimport Cut, no_cut
from ..scan.random_cuts cimport bound_drawn_cuts
from ..scan.histograms cimport search_coded
from ..support.memory cimport prefetch, reserve
from .multiway cimport best_multiway
from .nominal cimport best_subset
from ..scan.column cimport bound_slack, locate_cut, peak_gain, scans_exactly
from .presorted cimport settle_columns, widest_pair
from ..data.state cimport (
    BOUNDS,
    CART,
    LEARN,
    RANDOM,
    Candidate,
    Plan,
    Site,
    View,
    column_at,
    origin_of,
    spend,
)
from ..data.table cimport DENSE, Cells, Column
from .thresholds cimport best_threshold, describe_cut
from ..data.views cimport cut_run_at_random, dense_view, densify, is_constant, view_column, view_run


cdef inline double bound_of(Work* work, const View* view, double floor) except? -2 nogil:
    """A gain that CART's best split of the column does not exceed, or -inf if below `floor`."""
    spend(work, view.n_stored * work.plan.n_outputs)
    if work.plan.n_levels[view.column] or view.n_stored < work.site.task.n_rows:
        return INFINITY
    return peak_gain(work, view, work.plan.min_leaf_weight, floor - work.site.tolerance)


cdef double examine(
    Work* work, View* view, int32_t order, double bound, double floor
) except? -2 nogil:
    """Nominate the column's best split if it reaches `floor`, and return the new floor."""
    cdef Candidate candidate = blank_candidate(work, view)
    cdef double tolerance = work.site.tolerance
    cdef Cut cut
    if work.plan.selection != CART:
        best_multiway(work, view, &candidate)
    elif work.plan.n_levels[view.column]:
        best_subset(work, view, floor, &candidate)
    elif bound < INFINITY and is_plain(work.plan, view.column) and scans_exactly(work):
        cut = no_cut(bound - tolerance, tolerance, work.plan.ranks_break_ties)
        locate_cut(work, view, work.plan.min_leaf_weight, &cut)
        if cut.place >= 0:
            describe_cut(work, view, &cut, &candidate)
    else:
        best_threshold(work, view, &candidate)
    if candidate.gain == -INFINITY or candidate.gain < floor:
        return floor
    candidate.order = order
    if work.plan.numeric == RANDOM:
        candidate.threshold = view.threshold
    nominate(work, &candidate)
    return max(floor, candidate.gain - tolerance) if work.plan.selection == CART else floor


cdef inline double examine_bounded(
    Work* work, Columns columns, Py_ssize_t index, double bound, double floor
) except? -2 nogil:
    """As `examine`, for a column of a dense table that has no view yet."""
    cdef bint at_random = work.plan.numeric == RANDOM
    cdef View view
    if bound < floor or bound == -INFINITY:
        return floor
    view_column(work, column_at(columns, index), at_random, &view)
    return search_view(work, &view, index, floor) if at_random else examine(work, &view, index, bound, floor)


cdef int examine_by_bounds(Work* work, Columns columns, const double* bounds, double floor) except -1 nogil:
    """Examine the most promising column first, so that its gain rules out most of the others."""
    cdef double top = -INFINITY, tolerance = work.site.tolerance
    cdef Py_ssize_t index, favourite = -1
    for index in range(columns.first, columns.end):
        if top + tolerance < bounds[index] < INFINITY:
            top, favourite = bounds[index], index
    if favourite >= 0:
        floor = examine_bounded(work, columns, favourite, top, floor)
    # The random splitter gives a tie to the first column, so a later one must do better.
    cdef bint wins_later_ties = work.plan.numeric == RANDOM and floor > -INFINITY
    for index in range(columns.first, columns.end):
        if wins_later_ties and index > favourite and bounds[index] < floor + 2 * tolerance:
            continue
        if index != favourite:
            floor = examine_bounded(work, columns, index, bounds[index], floor)
    return 0


cdef int search_presorted(Work* work, Columns columns, double* bounds) except -1 nogil:
    cdef double floor = -INFINITY
    cdef bint settles = scans_exactly(work)
    cdef Py_ssize_t index
    cdef View view
    if settles:
        floor = settle_columns(work, columns, bounds) - work.site.tolerance
        if work.plan.all_plain:
            return 0
    cdef double assured = floor, slack = bound_slack(work) + work.site.tolerance
    for index in range(columns.first, columns.end):
        bounds[index] = -INFINITY
        if not (settles and is_plain(work.plan, column_at(columns, index))):
            view = dense_view(&work.site.task, column_at(columns, index))
            if not is_constant(&view, view.n_stored):
                bounds[index] = bound_of(work, &view, assured)
            if bounds[index] < INFINITY and is_plain(work.plan, view.column):
                assured = max(assured, bounds[index] - slack)
    return examine_by_bounds(work, columns, bounds, floor)


cdef int search_pair(Work* work, Columns columns) except -1 nogil:
    cdef Py_ssize_t winner = widest_pair(work, columns)
    if winner < 0:
        return 0
    cdef View view = dense_view(&work.site.task, column_at(columns, winner))
    examine(work, &view, winner, work.site.cost, -INFINITY)
    return 0


cdef double search_view(Work* work, View* view, int32_t order, double floor) except? -2 nogil:
    cdef Py_ssize_t n_rows = work.site.task.n_rows
    cdef double bound = INFINITY
    if is_constant(view, n_rows):
        return floor
    if 4 * view.n_stored >= n_rows:
        densify(work, view)
    if work.plan.selection == CART:
        bound = bound_of(work, view, floor)
    spend(work, view.n_stored)
    if bound < floor or bound == -INFINITY:
        return floor
    return examine(work, view, order, bound, floor)


cdef int search_dense(Work* work, Columns columns) except -1 nogil:
    """CART in presorted columns, or with the random splitter."""
    cdef const Plan* plan = work.plan
    cdef double* bounds = <double*>reserve(&work.scratch[<int>BOUNDS], columns.end, sizeof(double))
    if plan.numeric == RANDOM:
        bound_drawn_cuts(work, columns, bounds)
        return examine_by_bounds(work, columns, bounds, -INFINITY)
    if work.site.task.n_rows == 2 and plan.monotonic == NULL and plan.missing == LEARN:
        return search_pair(work, columns)
    return search_presorted(work, columns, bounds)


cdef int search_runs(Work* work) except -1 nogil:
    """Every column of a presorted sparse table that has entries at the node."""
    cdef Py_ssize_t index = work.site.task.first_entry, end = index + work.site.task.n_entries
    cdef double floor = -INFINITY
    cdef View view
    while index < end:
        index = view_run(work, index, &view)
        if work.plan.numeric == RANDOM:
            cut_run_at_random(work, &view)
        floor = search_view(work, &view, view.column, floor)
    return 0


cdef inline void prefetch_after(const Work* work, Columns columns, Py_ssize_t index) noexcept nogil:
    """Drawn columns lie far apart, so fetch the next while this one is sorted."""
    cdef const Cells* cells = work.plan.cells
    cdef const Site* site = work.site
    cdef Py_ssize_t i
    cdef Column source
    if cells.storage != DENSE and index + 8 < columns.end:
        prefetch(cells.starts + column_at(columns, index + 8))
        prefetch(cells.indices + cells.starts[column_at(columns, index + 4)])
    elif cells.storage == DENSE and index + 1 < columns.end:
        source = cells.columns[column_at(columns, index + 1)]
        for i in range(min(site.task.n_rows, 4096)):
            prefetch(source.data + origin_of(site.task.frame, site.rows[i]) * source.stride)


cdef int search_in_turn(Work* work, Columns columns) except -1 nogil:
    cdef double floor = -INFINITY
    cdef Py_ssize_t index
    cdef View view
    for index in range(columns.first, columns.end):
        if not work.plan.is_presorted:
            prefetch_after(work, columns, index)
        view_column(work, column_at(columns, index), work.plan.numeric == RANDOM, &view)
        floor = search_view(work, &view, index, floor)
    return 0


cdef int search_columns(Work* work, Columns columns) except -1 nogil:
    """Add to this thread's candidates. A presorted sparse table is always searched whole."""
    cdef const Plan* plan = work.plan
    if columns.end > max(columns.first, plan.n_sorted):
        search_coded(work, Columns(NULL, max(columns.first, plan.n_sorted), columns.end))
        columns.end = plan.n_sorted
    if columns.first >= columns.end:
        return 0
    if plan.cells.storage != DENSE:
        if plan.is_presorted and columns.listed == NULL:
            return search_runs(work)
    elif plan.selection == CART and (plan.is_presorted or plan.numeric == RANDOM):
        return search_dense(work, columns)
    return search_in_turn(work, columns)
