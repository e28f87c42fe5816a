"""Find a node's best split: pick a scanner for each column, and then the winner."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from .candidates cimport blank_candidate, is_plain, nominate
from .cuts cimport Cut, no_cut
from .draws cimport bound_drawn_cuts
from .histograms cimport search_coded
from .memory cimport prefetch, reserve
from .multiway cimport best_multiway, choose_by_information
from .quick cimport bound_slack, locate_cut, peak_gain, scans_exactly
from .settle cimport settle_columns, widest_pair
from .state cimport (
    BOUNDS,
    CANDIDATES,
    CART,
    LEARN,
    RANDOM,
    Plan,
    View,
    column_at,
    spend,
)
from .subsets cimport best_subset
from .table cimport DENSE
from .thresholds cimport best_threshold, describe_cut
from .views cimport dense_view, densify, is_constant, view_column, view_run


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


cdef int examine_by_bounds(Work* work, Columns columns, const double* bounds, double floor) except -1 nogil:
    """Examine the most promising column first, so that its gain rules out most of the others."""
    cdef bint at_random = work.plan.numeric == RANDOM
    cdef double top = -INFINITY, tolerance = work.site.tolerance, needed
    cdef Py_ssize_t index, favourite = -1, turn
    cdef View view
    for index in range(columns.first, columns.end):
        if top + tolerance < bounds[index] < INFINITY:
            top, favourite = bounds[index], index
    cdef bint favourite_leads = False
    for turn in range(columns.first - (favourite >= 0), columns.end):
        index = favourite if turn < columns.first else turn
        # Without ranks, a later column must do better than tie.
        needed = floor + 2 * tolerance if favourite_leads and index > favourite else floor
        if bounds[index] < needed or bounds[index] == -INFINITY or turn == favourite >= 0:
            continue
        view_column(work, column_at(columns, index), at_random, &view)
        if at_random:
            floor = search_view(work, &view, index, floor)
        else:
            floor = examine(work, &view, index, bounds[index], floor)
        if turn < columns.first:
            favourite_leads = at_random and floor > -INFINITY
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


cdef int search_columns(Work* work, Columns columns) except -1 nogil:
    """Add to this thread's candidates. A presorted sparse table is always searched whole."""
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t index = work.site.task.first_entry
    cdef double floor = -INFINITY
    cdef View view
    cdef double* bounds
    if columns.end > max(columns.first, plan.n_sorted):
        search_coded(work, Columns(NULL, max(columns.first, plan.n_sorted), columns.end))
        columns.end = plan.n_sorted
    if columns.first >= columns.end:
        return 0
    if plan.cells.storage == DENSE and plan.selection == CART:
        bounds = <double*>reserve(&work.scratch[<int>BOUNDS], columns.end, sizeof(double))
        if plan.numeric == RANDOM:
            bound_drawn_cuts(work, columns, bounds)
            return examine_by_bounds(work, columns, bounds, floor)
        if plan.is_presorted:
            if work.site.task.n_rows == 2 and plan.monotonic == NULL and plan.missing == LEARN:
                return search_pair(work, columns)
            return search_presorted(work, columns, bounds)
    if plan.is_presorted and plan.cells.storage != DENSE and columns.listed == NULL:
        while index < work.site.task.first_entry + work.site.task.n_entries:
            index = view_run(work, index, &view)
            if plan.numeric == RANDOM:  # The presort only tells which columns have entries here.
                view_column(work, view.column, True, &view)
            floor = search_view(work, &view, view.column, floor)
        return 0
    for index in range(columns.first, columns.end):
        if plan.cells.storage != DENSE and index + 8 < columns.end:  # Drawn columns lie far apart.
            prefetch(plan.cells.starts + column_at(columns, index + 8))
            prefetch(plan.cells.indices + plan.cells.starts[column_at(columns, index + 4)])
        view_column(work, column_at(columns, index), plan.numeric == RANDOM, &view)
        floor = search_view(work, &view, index, floor)
    return 0


cdef inline double top_gain(const Candidate* candidates, Py_ssize_t count) noexcept nogil:
    cdef double top = -INFINITY
    cdef Py_ssize_t i
    for i in range(count):
        top = max(top, candidates[i].gain)
    return top


cdef bint has_near_tie(const Work* work) noexcept nogil:
    """Whether one of CART's candidates is just short of the best."""
    cdef const Candidate* candidates = <const Candidate*>work.scratch[<int>CANDIDATES].data
    cdef Py_ssize_t i, count = work.scratch[<int>CANDIDATES].size
    cdef double top = top_gain(candidates, count)
    for i in range(count if work.plan.selection == CART else 0):
        if top - 3 * work.site.tolerance <= candidates[i].gain < top:
            return True
    return False


cdef inline int32_t order_of(const Plan* plan, const Candidate* candidate) noexcept nogil:
    return candidate.order if plan.features == NULL else plan.features[candidate.column]


cdef const Candidate* choose(const Work* work) noexcept nogil:
    """The winner among this thread's candidates, or NULL."""
    cdef const Candidate* candidates = <const Candidate*>work.scratch[<int>CANDIDATES].data
    cdef Py_ssize_t i, count = work.scratch[<int>CANDIDATES].size
    cdef const Candidate* chosen = NULL
    cdef const Candidate* rival
    if work.plan.selection != CART:
        return choose_by_information(work, candidates, count)
    cdef double top = top_gain(candidates, count)
    for i in range(count):
        rival = &candidates[i]
        if rival.gain >= top - work.site.tolerance and (
            chosen == NULL
            or rival.gap > chosen.gap
            or (rival.gap == chosen.gap and order_of(work.plan, rival) < order_of(work.plan, chosen))
        ):
            chosen = rival
    return chosen
