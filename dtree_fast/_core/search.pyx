"""Find a node's best split: pick a scanner for each column, and then the winner."""

from libc.math cimport INFINITY

from .candidates cimport blank_candidate, limits_of, nominate, rows_needed
from .cuts cimport Cut, Limits, no_cut
from .memory cimport reserve
from .multiway cimport best_multiway, choose_by_information
from .quick cimport is_countable, locate_cut, peak_gain, weighted_bound
from .state cimport BOUNDS, CANDIDATES, CART, RANDOM, Plan, View, column_of, spend
from .subsets cimport best_subset
from .table cimport DENSE
from .thresholds cimport best_threshold, describe_cut
from .views cimport count_missing, densify, is_constant, view_column, view_run


cdef inline double bound_of(Work* work, const View* view, double floor) except? -2 nogil:
    """A gain that CART's best split of the column does not exceed, or -inf if it is below `floor`."""
    cdef Limits limits = limits_of(work, view.column)
    if work.plan.n_levels[view.column] or view.n_stored < work.site.task.n_rows:
        return INFINITY
    if is_countable(work):
        return peak_gain(work, view, rows_needed(limits), floor - work.site.tolerance)
    return weighted_bound(work, view)


cdef inline double examine(
    Work* work, View* view, int32_t order, double bound, double floor
) except? -2 nogil:
    """Nominate the column's best split if it reaches `floor`, and return the new floor."""
    cdef Candidate candidate = blank_candidate(work, view)
    cdef Limits limits = limits_of(work, view.column)
    cdef double tolerance = work.site.tolerance
    cdef Cut cut
    if work.plan.selection != CART:
        best_multiway(work, view, &candidate)
    elif work.plan.n_levels[view.column]:
        best_subset(work, view, floor, &candidate)
    elif bound < INFINITY and is_countable(work) and not limits.sign:
        cut = no_cut(bound - tolerance, tolerance, work.plan.ranks_break_ties)
        locate_cut(work, view, rows_needed(limits), &cut)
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


cdef inline View dense_view(const Work* work, Columns columns, Py_ssize_t index) noexcept nogil:
    cdef int32_t column = columns.listed[index] if columns.listed != NULL else index
    cdef View view = View(column_of(&work.site.task, column), work.site.task.n_rows, 0, 0, column, 0)
    view.n_missing = count_missing(view.entries, view.n_stored)
    return view


cdef int search_by_bounds(Work* work, Columns columns) except -1 nogil:
    """Bound every column first, so that only the most promising few are examined."""
    cdef double* bounds = <double*>reserve(&work.scratch[<int>BOUNDS], columns.end, sizeof(double))
    cdef double floor = -INFINITY, top = -INFINITY, tolerance = work.site.tolerance
    cdef bint bounds_are_met = is_countable(work) and work.plan.monotonic == NULL
    cdef Py_ssize_t index, favourite = -1
    cdef View view
    for index in range(columns.first, columns.end):
        view = dense_view(work, columns, index)
        bounds[index] = -INFINITY
        if is_constant(&view, view.n_stored):
            continue
        bounds[index] = bound_of(work, &view, top - tolerance if bounds_are_met else floor)
        if top < bounds[index] < INFINITY:
            top, favourite = bounds[index], index
        spend(work, view.n_stored * work.plan.n_outputs)
    if favourite >= 0:
        view = dense_view(work, columns, favourite)
        floor = examine(work, &view, favourite, top, floor)
    for index in range(columns.first, columns.end):
        if bounds[index] >= floor and bounds[index] > -INFINITY and index != favourite:
            view = dense_view(work, columns, index)
            floor = examine(work, &view, index, bounds[index], floor)
    return 0


cdef inline double search_view(Work* work, View* view, int32_t order, double floor) except? -2 nogil:
    cdef Py_ssize_t n_rows = work.site.task.n_rows
    cdef double bound = INFINITY
    if is_constant(view, n_rows):
        return floor
    if 4 * view.n_stored >= n_rows:
        densify(work, view)
    if work.plan.selection == CART:
        bound = bound_of(work, view, floor)
    spend(work, view.n_stored * work.plan.n_outputs)
    if bound < floor or bound == -INFINITY:
        return floor
    return examine(work, view, order, bound, floor)


cdef int search_columns(Work* work, Columns columns) except -1 nogil:
    """Add to this thread's candidates. A presorted sparse table is always searched whole."""
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t index = work.site.task.first_entry
    cdef double floor = -INFINITY
    cdef int32_t column
    cdef View view
    if plan.is_presorted and plan.cells.storage == DENSE and plan.selection == CART:
        return search_by_bounds(work, columns)
    if plan.is_presorted and plan.cells.storage != DENSE and columns.listed == NULL:
        while index < work.site.task.first_entry + work.site.task.n_entries:
            index = view_run(work, index, &view)
            floor = search_view(work, &view, view.column, floor)
        return 0
    for index in range(columns.first, columns.end):
        column = columns.listed[index] if columns.listed != NULL else index
        view_column(work, column, plan.numeric == RANDOM, &view)
        floor = search_view(work, &view, index, floor)
    return 0


cdef const Candidate* choose(const Work* work) noexcept nogil:
    """The winner among this thread's candidates, or NULL."""
    cdef const Candidate* candidates = <const Candidate*>work.scratch[<int>CANDIDATES].data
    cdef Py_ssize_t i, count = work.scratch[<int>CANDIDATES].size
    cdef const Candidate* chosen = NULL
    cdef const Candidate* rival
    cdef double top = -INFINITY
    if work.plan.selection != CART:
        return choose_by_information(work, candidates, count)
    for i in range(count):
        top = max(top, candidates[i].gain)
    for i in range(count):
        rival = &candidates[i]
        if rival.gain >= top - work.site.tolerance and (
            chosen == NULL
            or rival.gap > chosen.gap
            or (rival.gap == chosen.gap and rival.order < chosen.order)
        ):
            chosen = rival
    return chosen
