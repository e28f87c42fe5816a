"""Find the best cut of all the plain, presorted columns, at a node that scans exactly.

Plain columns are ordered and unconstrained. A first pass finds only each column's peak gain.
A second finds where the peak lies, in the few columns at the top.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from .candidates cimport blank_candidate, gap_share, is_plain, nominate, rows_needed
from ..scan.general cimport Cut, gap_between
from ..support.lanes cimport MAX_LANES, N_LANES
from ..support.memory cimport reserve
from ..scan.column cimport locate_widest, peak_gain
from ..scan.in_lanes cimport find_peaks_in_lanes
from ..scan.outputs cimport interleave_residuals
from ..scan.scanners cimport (
    MANY_GINI,
    N_SCANNERS,
    OUTPUTS,
    SQUARES,
    TWO_GINI,
    WEIGHTED_SQUARES,
    WEIGHTED_TWO,
    Scanner,
    prepare,
    scan_span,
    scanner_for,
)
from ..scan.collectors cimport Peak, Scan, Span, Widest
from ..data.state cimport (
    ENTROPY,
    MISSING_RANK,
    ORDER,
    Candidate,
    Entry,
    Plan,
    View,
    column_at,
    column_of,
    rank_of,
    spend,
)
from .thresholds cimport describe_cut
from ..data.views cimport dense_view

cdef enum:
    MAX_MISSES = 8


cdef struct Settling:  # One search. Columns are named by their index in `columns`.
    Work* work
    Scanner scanner
    const Scan* scan
    Columns columns
    Span span
    double* peaks
    int32_t* picked  # Room for a list of indices.


cdef inline const Entry* entries_of(const Settling* search, Py_ssize_t index) noexcept nogil:
    return column_of(&search.work.site.task, column_at(search.columns, index))


cdef inline int scan_in_lanes(const Settling* search, Columns picked, bint checks_ranks) except -1 nogil:
    """Find the peaks at some indices. In a large node, return to Python between vectors."""
    cdef Py_ssize_t end = picked.end, n_rows = search.span.count
    while picked.first < end:
        picked.end = end if n_rows < 4096 else min(picked.first + <Py_ssize_t>MAX_LANES, end)
        find_peaks_in_lanes(
            search.work, search.scan, search.columns, picked, search.span.min_rows, checks_ranks, search.peaks
        )
        if n_rows >= 4096:
            spend(search.work, n_rows * MAX_LANES)
        picked.first = picked.end
    return 0


cdef inline int tighten_bounds(const Settling* search, Py_ssize_t n_picked, double met) except -1 nogil:
    """Scan the picked columns whose loose bounds reach the best gain met, the likeliest first."""
    cdef int32_t* picked = search.picked
    cdef Py_ssize_t i, highest = 0
    cdef Span span = search.span
    cdef Peak peak
    for i in range(n_picked):
        highest = i if search.peaks[picked[i]] > search.peaks[picked[highest]] else highest
    picked[0], picked[highest] = picked[highest], picked[0]
    for i in range(n_picked):
        peak.floor, span.entries = met - 2 * search.work.site.tolerance, entries_of(search, picked[i])
        if search.peaks[picked[i]] >= peak.floor:
            scan_span(search.work.plan, search.scanner, search.scan, span, &peak)
            search.peaks[picked[i]], met = peak.floor, max(met, peak.floor)
            spend(search.work, span.count)
    return 0


cdef inline int find_peaks(const Settling* search) except -1 nogil:
    """Bound each plain column from above. The bound of a column that can win is rarely too high."""
    cdef Work* work = search.work
    cdef const Plan* plan = work.plan
    cdef Scanner scanner = search.scanner
    cdef Span span = search.span
    cdef bint is_loose = scanner == TWO_GINI  # Its lanes only bound blocks of rows.
    cdef bint uses_lanes = plan.uses_lanes and N_LANES > 1 and (
        scanner == SQUARES or scanner == WEIGHTED_SQUARES or scanner == WEIGHTED_TWO
        or (is_loose and span.count >= 8)
    )
    cdef Py_ssize_t index, n_distinct = 0, n_repeating = 0, end = search.columns.end
    cdef double met = -INFINITY, margin = 2 * work.site.tolerance
    cdef bint varies, repeats
    cdef int32_t column
    cdef uint32_t last_rank
    cdef Peak peak
    cdef View view
    if uses_lanes and not is_loose and plan.all_plain and plan.lacks_missing and span.count < 32:
        # Leaving out the constant columns would cost more than it saves.
        return scan_in_lanes(search, Columns(NULL, search.columns.first, end), plan.has_repeats)
    for index in range(search.columns.first, end):
        column, span.entries = column_at(search.columns, index), entries_of(search, index)
        last_rank = rank_of(span.entries[span.count - 1])
        varies = rank_of(span.entries[0]) != last_rank
        search.peaks[index] = -INFINITY
        if not (plan.all_plain or is_plain(plan, column)):
            continue
        repeats = plan.n_distinct[column] <= plan.mostly_distinct
        if uses_lanes and last_rank != MISSING_RANK and not (is_loose and repeats):
            # List the two kinds from both ends.
            search.picked[n_distinct] = search.picked[end - n_repeating] = index
            n_distinct += varies & (not repeats)
            n_repeating += varies & repeats
            continue
        if not varies:
            continue
        peak.floor = met - margin
        if last_rank == MISSING_RANK:
            view = dense_view(&work.site.task, column)
            peak.floor = peak_gain(work, &view, plan.min_leaf_weight, peak.floor)
        else:
            scan_span(plan, scanner, search.scan, span, &peak)
        search.peaks[index], met = peak.floor, max(met, peak.floor)
        if span.count * plan.n_outputs > 4096:
            spend(work, span.count * plan.n_outputs)
    if uses_lanes:
        scan_in_lanes(search, Columns(search.picked, 0, n_distinct), False)
        scan_in_lanes(search, Columns(search.picked, end + 1 - n_repeating, end + 1), True)
    if uses_lanes and is_loose:
        tighten_bounds(search, n_distinct, met)
    return 0


cdef inline double top_peak(const Settling* search) noexcept nogil:
    cdef double top = -INFINITY
    cdef Py_ssize_t index
    for index in range(search.columns.first, search.columns.end):
        top = max(top, search.peaks[index])
    return top


cdef inline int nominate_widest(const Settling* search, double top) except -1 nogil:
    """Nominate the winner among the cuts that tie with `top`, and return whether there is one."""
    cdef Work* work = search.work
    cdef const Plan* plan = work.plan
    cdef Span span = search.span
    cdef Py_ssize_t i, index, n_tied = 0, winner = -1
    cdef double share, widest_share = -1, floor = top - work.site.tolerance
    cdef uint64_t code = 0
    cdef int64_t wins
    cdef int32_t column
    cdef Widest widest, with_missing
    cdef View view
    for index in range(search.columns.first, search.columns.end):
        search.picked[n_tied] = index
        n_tied += search.peaks[index] >= floor
    for i in range(n_tied):
        index = search.picked[i]
        column, span.entries = column_at(search.columns, index), entries_of(search, index)
        widest = Widest(floor, 0, -<uint32_t>plan.ranks_break_ties)
        if rank_of(span.entries[span.count - 1]) == MISSING_RANK:
            view = dense_view(&work.site.task, column)
            with_missing = widest  # So that `widest` can stay in registers.
            locate_widest(work, &view, &with_missing)
            widest = with_missing
        else:
            scan_span(plan, search.scanner, search.scan, span, &widest)
        share = <double><int32_t>(widest.code >> 32) / plan.n_distinct[column]
        wins = -<int64_t>((share > widest_share) & (widest.code != 0))  # No branch could predict it.
        winner ^= (winner ^ index) & wins
        code ^= (code ^ widest.code) & wins
        widest_share = max(widest_share, share if widest.code else -1.0)
    if winner < 0:
        return False
    view = dense_view(&work.site.task, column_at(search.columns, winner))
    cdef Candidate candidate = blank_candidate(work, &view)
    cdef Cut cut = Cut(0, 0, top, <uint32_t>~code, code >> 32, True)
    describe_cut(work, &view, &cut, &candidate)
    candidate.order = winner
    nominate(work, &candidate)
    return True


cdef int lower_peaks(Work* work, Columns columns, double floor, bint of_all, double* peaks) except -1 nogil:
    """No cut reached `floor`, so the peaks above it lay between equal values. Find the true ones."""
    cdef double peak
    cdef Py_ssize_t index
    cdef View view
    for index in range(columns.first, columns.end):
        if peaks[index] >= floor or (of_all and peaks[index] > -INFINITY):
            view = dense_view(&work.site.task, column_at(columns, index))
            peak = peak_gain(work, &view, work.plan.min_leaf_weight, -INFINITY)
            peaks[index] = peak if peak < floor else -INFINITY
            spend(work, view.n_stored)
    return 0


cdef inline double settle_with(
    Work* work, Scanner scanner, Columns columns, double* peaks
) except? -2 nogil:
    cdef Span span = Span(NULL, work.site.task.n_rows, 0, rows_needed(work, work.plan.min_leaf_weight), 0)
    cdef int32_t* picked = <int32_t*>reserve(&work.scratch[<int>ORDER], columns.end + 1, sizeof(int32_t))
    cdef Scan scan
    cdef Settling search = Settling(work, scanner, &scan, columns, span, peaks, picked)
    cdef double top
    cdef int n_misses = 0
    if span.count < 2 * span.min_rows:
        return -INFINITY
    prepare(work, scanner, &scan)
    if scanner == OUTPUTS and work.plan.criterion != ENTROPY and work.plan.uses_lanes:
        interleave_residuals(work, &scan)
    find_peaks(&search)
    while True:
        top = top_peak(&search)
        if top == -INFINITY or nominate_widest(&search, top):
            return top
        n_misses += 1  # Each costs a pass over the peaks, so their number must stay small.
        lower_peaks(work, columns, top - work.site.tolerance, n_misses == MAX_MISSES, peaks)


# Each common scanner gets a function of its own. Merged into one, they run out of registers.
cdef double settle_squares(Work* work, Columns columns, double* peaks) except? -2 nogil:
    return settle_with(work, SQUARES, columns, peaks)


cdef double settle_two_gini(Work* work, Columns columns, double* peaks) except? -2 nogil:
    return settle_with(work, TWO_GINI, columns, peaks)


cdef double settle_many_gini(Work* work, Columns columns, double* peaks) except? -2 nogil:
    return settle_with(work, MANY_GINI, columns, peaks)


cdef double settle_weighted_squares(Work* work, Columns columns, double* peaks) except? -2 nogil:
    return settle_with(work, WEIGHTED_SQUARES, columns, peaks)


cdef double settle_any(Work* work, Columns columns, double* peaks) except? -2 nogil:
    return settle_with(work, scanner_for(work), columns, peaks)


ctypedef double (*Settler)(Work* work, Columns columns, double* peaks) except? -2 nogil
cdef Settler settlers[<int>N_SCANNERS]
cdef int index
for index in range(<int>N_SCANNERS):
    settlers[index] = settle_any
settlers[<int>SQUARES], settlers[<int>WEIGHTED_SQUARES] = settle_squares, settle_weighted_squares
settlers[<int>TWO_GINI], settlers[<int>MANY_GINI] = settle_two_gini, settle_many_gini


cdef double settle_columns(Work* work, Columns columns, double* peaks) except? -2 nogil:
    """Nominate the best cut, and return its gain. `peaks` is scratch, with a place for each index."""
    spend(work, work.site.task.n_rows * (columns.end - columns.first) * work.plan.n_outputs)
    return settlers[<int>scanner_for(work)](work, columns, peaks)


cdef Py_ssize_t widest_pair(const Work* work, Columns columns) noexcept nogil:
    """The index of the column that wins at a node of two rows, or -1.

    Every column that tells them apart has the same gain, so only the gaps count.
    """
    cdef const Entry* pair
    cdef Py_ssize_t index, winner = -1
    cdef double share, widest = -1
    cdef uint32_t gap
    cdef int32_t column
    for index in range(columns.first, columns.end):
        column = column_at(columns, index)
        pair = column_of(&work.site.task, column)
        gap = gap_between(rank_of(pair[0]), rank_of(pair[1]))
        gap = 1 if work.plan.n_levels[column] else gap
        share = gap_share(work, column, gap) - 3 * (rank_of(pair[0]) == rank_of(pair[1]))
        winner = index if share > widest else winner
        widest = max(widest, share)
    return winner
