"""Run the quick scanners on ordered columns.

A first pass finds only each column's peak gain. A second finds where the peak lies, and runs for
few columns. Where no scanner is exact for a criterion, one may still bound its gains.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .candidates cimport blank_candidate, is_plain, nominate, rows_needed
from .memory cimport reserve
from .scan_even cimport (
    MAX_SKIPPING_CLASSES,
    add_squares_by_row,
    fixed_point_scale,
    scan_many_entropy,
    scan_many_gini,
    scan_squares,
    scan_two_classes,
)
from .scan_weighted cimport Anchor, scan_weighted, scan_weighted_entropy, scan_weighted_gini
from .sinks cimport Bound, ClassCount, Peak, Profile, Scan, Span, Widest, consider, sink
from .state cimport (
    ABSOLUTE_ERROR,
    C45,
    COUNTS,
    ENTROPY,
    GAINS,
    GINI,
    LEARN,
    MISSING_RANK,
    MOVED_ENTRIES,
    ORDER,
    POISSON,
    SQUARED_ERROR,
    SUMS,
    VECTORS,
    Candidate,
    Entry,
    Plan,
    Site,
    Task,
    classifies,
    column_at,
    column_of,
    rank_of,
    spend,
)
from .thresholds cimport describe_cut
from .views cimport dense_view


cdef uint8_t ONE_HOTS[32]
ONE_HOTS[16] = 1


cdef inline Scanner scanner_for(const Work* work) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef const Site* site = work.site
    if plan.criterion == ABSOLUTE_ERROR:
        return NO_SCANNER
    if site.weights == NULL:
        if plan.n_outputs > 1:
            return NO_SCANNER if plan.criterion == POISSON else OUTPUTS
        if not classifies(plan):
            return SQUARES
        if plan.labels_in_keys:
            return TWO_GINI if plan.criterion == GINI else TWO_ENTROPY
        return MANY_GINI if plan.criterion == GINI else MANY_ENTROPY
    if plan.n_outputs > 1 or site.lightest * site.lightest * min(site.cost, 1.0) < 1e-280:
        return NO_SCANNER
    if not classifies(plan):
        return WEIGHTED_SQUARES
    if plan.criterion == ENTROPY:
        # Each exact gain takes logarithms for every class.
        return WEIGHTED_ENTROPY if site.targets.n_present <= 16 else NO_SCANNER
    if plan.labels_in_keys:
        return WEIGHTED_TWO
    return WEIGHTED_GINI if site.lightest > 1e-8 * site.weight else NO_SCANNER


cdef inline bint is_exact(const Work* work, Scanner scanner) noexcept nogil:
    if scanner == WEIGHTED_ENTROPY:
        return work.plan.selection == C45
    if scanner == SQUARES or scanner == WEIGHTED_SQUARES:
        return work.plan.criterion == SQUARED_ERROR
    return scanner != NO_SCANNER and scanner != WEIGHTED_GINI


cdef bint scans_exactly(const Work* work) noexcept nogil:
    """Whether `peak_gain` is exact at this node and `locate_cut` applies."""
    return is_exact(work, scanner_for(work))


cdef inline int prepare(Work* work, Scanner scanner, Scan* scan) except -1 nogil:
    cdef const Plan* plan = work.plan
    cdef const Site* site = work.site
    cdef Py_ssize_t n_slots = plan.slot_starts[plan.n_outputs]
    scan.site, scan.target, scan.residuals = site, site.targets, site.targets.residuals
    scan.weights, scan.min_weight = site.weights, plan.min_leaf_weight
    scan.samples_first, scan.width = True, 0
    scan.reciprocals, scan.n_log_n = plan.reciprocals, plan.n_log_n
    if scanner == WEIGHTED_TWO:
        scan.by_label[0] = -site.targets.class_weights[1] / site.weight
        scan.by_label[1] = site.targets.class_weights[0] / site.weight
    if scanner >= WEIGHTED_GINI:
        scan.sums = <double*>reserve(
            &work.scratch[<int>SUMS], n_slots * (sizeof(Anchor) // sizeof(double)), sizeof(double)
        )
    if MANY_GINI <= scanner <= OUTPUTS:
        scan.counts = <ClassCount*>reserve(&work.scratch[<int>COUNTS], 2 * n_slots, sizeof(int32_t))
        scan.one_hots = ONE_HOTS + 16 if n_slots <= MAX_SKIPPING_CLASSES else NULL
        if plan.criterion == ENTROPY:
            scan.scale = fixed_point_scale(plan.n_log_n[site.task.n_rows])
    if scanner == OUTPUTS:
        scan.gains = <double*>reserve(&work.scratch[<int>GAINS], site.task.n_rows, sizeof(double))
    return 0


cdef int interleave_residuals(Work* work, Scan* scan) except -1 nogil:
    """Put each row's residuals side by side, so that a scan vectorises across the outputs."""
    cdef const Site* site = work.site
    cdef Py_ssize_t n_outputs = work.plan.n_outputs, width = (n_outputs + 3) & ~3, i, output
    cdef double* by_row = <double*>reserve(
        &work.scratch[<int>VECTORS], site.task.frame.n_rows * width, sizeof(double)
    )
    cdef double* residuals
    for i in range(site.task.n_rows):
        residuals = by_row + site.rows[i] * width
        residuals[width - 3] = residuals[width - 2] = residuals[width - 1] = 0
        for output in range(n_outputs):
            residuals[output] = site.targets[output].residuals[site.rows[i]]
    scan.residuals, scan.width = by_row, width
    scan.sums = <double*>reserve(&work.scratch[<int>SUMS], width, sizeof(double))
    return 0


cdef inline double as_bound(const Work* work, Scanner scanner, double peak) noexcept nogil:
    """Allow for rounding. Poisson's deviance falls by no more than Pearson's chi-squared."""
    cdef const Site* site = work.site
    if scanner == WEIGHTED_GINI:
        return peak + 1e-13 * site.weight * (site.weight / site.lightest)
    if scanner == WEIGHTED_ENTROPY:
        return peak + 1e-9 * site.weight
    return peak / site.targets.prediction * 1.000001 + site.tolerance


cdef double bound_slack(const Work* work) noexcept nogil:
    """By how much `peak_gain` may exceed the best gain of a plain column."""
    cdef Scanner scanner = scanner_for(work)
    if is_exact(work, scanner):
        return 0
    if scanner == WEIGHTED_ENTROPY and work.plan.min_leaf_weight == 0:
        return 2 * as_bound(work, scanner, 0)
    return INFINITY


cdef void add_outputs(const Plan* plan, Scan scan, Span span) noexcept nogil:
    cdef Profile profile = Profile(-INFINITY, scan.gains)
    cdef Py_ssize_t output
    if scan.width and span.n_left_out == 0:
        add_squares_by_row(&scan, span, scan.width)
        return
    memset(scan.gains, 0, span.count * sizeof(double))
    for output in range(plan.n_outputs):
        scan.target = &scan.site.targets[output]
        scan.residuals = scan.target.residuals
        if plan.criterion == SQUARED_ERROR:
            scan_squares(&scan, span, &profile)
        elif plan.criterion == GINI:
            scan_many_gini(&scan, span, &profile)
        else:
            scan_many_entropy(&scan, span, &profile)


cdef inline void scan_span(
    const Plan* plan, Scanner scanner, const Scan* scan, Span span, sink* best
) noexcept nogil:
    cdef Py_ssize_t left
    if scanner == SQUARES:
        scan_squares(scan, span, best)
    elif scanner == TWO_GINI:
        scan_two_classes(scan, span, False, best)
    elif scanner == TWO_ENTROPY:
        scan_two_classes(scan, span, True, best)
    elif scanner == MANY_GINI:
        scan_many_gini(scan, span, best)
    elif scanner == MANY_ENTROPY:
        scan_many_entropy(scan, span, best)
    elif scanner == WEIGHTED_SQUARES:
        scan_weighted(scan, span, False, best)
    elif scanner == WEIGHTED_TWO:
        scan_weighted(scan, span, True, best)
    elif scanner == WEIGHTED_GINI:
        scan_weighted_gini(scan, span, best)
    elif scanner == WEIGHTED_ENTROPY:
        scan_weighted_entropy(scan, span, best)
    else:
        add_outputs(plan, scan[0], span)
        for left in range(span.min_rows, span.count - span.min_rows + 1):
            consider(best, span, left, scan.gains[left])


ctypedef fused outcome:
    Peak
    Widest
    Cut


cdef int scan_view(Work* work, const View* view, double min_weight, outcome* result) except -1 nogil:
    """Scan a dense view in each order that the missing-value policy allows."""
    cdef Scanner scanner = scanner_for(work)
    cdef Py_ssize_t count = view.n_stored, n_known = count - view.n_missing
    cdef Span span = Span(view.entries, count, 0, rows_needed(work, min_weight), 0)
    cdef outcome best = result[0]
    cdef Entry* moved
    cdef Scan scan
    prepare(work, scanner, &scan)
    scan.min_weight = min_weight
    scan.samples_first = work.plan.selection == C45 or best.floor == -INFINITY
    if work.plan.missing != LEARN:
        span.count, span.n_left_out = n_known, view.n_missing
    while span.count >= 2 * span.min_rows:
        scan_span(work.plan, scanner, &scan, span, &best)
        if span.count == n_known or span.first_place:
            break
        moved = <Entry*>reserve(&work.scratch[<int>MOVED_ENTRIES], count, sizeof(Entry))
        memcpy(moved, view.entries + n_known, view.n_missing * sizeof(Entry))
        memcpy(moved + view.n_missing, view.entries, n_known * sizeof(Entry))
        span.entries, span.first_place = moved, count
    result[0] = best
    return 0


cdef double peak_gain(
    Work* work, const View* view, double min_weight, double floor
) except? -2 nogil:
    """The best gain of a dense view, or a bound on it. It may be -inf if not above `floor`."""
    cdef Scanner scanner = scanner_for(work)
    cdef bint exact = is_exact(work, scanner)
    if scanner == NO_SCANNER:
        return INFINITY
    if not exact and scanner != WEIGHTED_ENTROPY and view.n_missing and work.plan.missing != LEARN:
        return INFINITY  # Those bounds are about the whole node's mean.
    floor -= bound_slack(work)
    cdef Peak peak = Peak(floor)
    scan_view(work, view, min_weight if exact or scanner != WEIGHTED_ENTROPY else 0, &peak)
    if peak.floor <= floor:
        return -INFINITY
    return peak.floor if exact else as_bound(work, scanner, peak.floor)


cdef int locate_cut(Work* work, const View* view, double min_weight, Cut* cut) except -1 nogil:
    return scan_view(work, view, min_weight, cut)


cdef inline double find_peaks(
    Work* work, Scanner scanner, const Scan* scan, Columns columns, Span span, double* peaks
) except? -2 nogil:
    """Bound each plain column from above, and return the highest bound."""
    cdef const Plan* plan = work.plan
    cdef const Entry* entries = column_of(&work.site.task, 0)
    cdef Py_ssize_t index, stride = work.site.task.frame.stride
    cdef double top = -INFINITY, met = -INFINITY, margin = 2 * work.site.tolerance
    cdef bint skips_nothing = scanner == SQUARES or scanner >= WEIGHTED_SQUARES
    cdef int32_t column
    cdef uint32_t last_rank
    cdef Bound bound
    cdef Peak peak
    cdef View view
    for index in range(columns.first, columns.end):
        column = column_at(columns, index)
        span.entries = entries + column * stride
        last_rank = rank_of(span.entries[span.count - 1])
        peaks[index] = -INFINITY
        if rank_of(span.entries[0]) == last_rank or not (plan.all_plain or is_plain(plan, column)):
            continue
        if last_rank == MISSING_RANK:
            view = dense_view(&work.site.task, column)
            peaks[index] = peak_gain(work, &view, plan.min_leaf_weight, met - margin)
            met = max(met, peaks[index])
        elif skips_nothing and plan.n_distinct[column] > plan.mostly_distinct:
            bound.floor = 0
            scan_span(plan, scanner, scan, span, &bound)
            peaks[index] = bound.floor
        else:
            peak.floor = met - margin
            scan_span(plan, scanner, scan, span, &peak)
            peaks[index] = peak.floor
            met = max(met, peak.floor)
        top = max(top, peaks[index])
        if span.count * plan.n_outputs > 4096:
            spend(work, span.count * plan.n_outputs)
    return top


cdef inline double settle_with(
    Work* work, Scanner scanner, Columns columns, double* peaks
) except? -2 nogil:
    cdef const Plan* plan = work.plan
    cdef const Task* task = &work.site.task
    cdef Span span = Span(NULL, task.n_rows, 0, rows_needed(work, plan.min_leaf_weight), 0)
    cdef int32_t* tied = <int32_t*>reserve(&work.scratch[<int>ORDER], columns.end, sizeof(int32_t))
    cdef Py_ssize_t i, index, n_tied, winner = -1
    cdef double share, widest_share = -1, floor
    cdef uint64_t code = 0
    cdef int32_t column
    cdef Widest widest, with_missing
    cdef View view
    cdef Scan scan
    if span.count < 2 * span.min_rows:
        return -INFINITY
    prepare(work, scanner, &scan)
    if scanner == OUTPUTS and plan.criterion == SQUARED_ERROR and plan.n_outputs >= 4:
        interleave_residuals(work, &scan)
    cdef double top = find_peaks(work, scanner, &scan, columns, span, peaks)
    while top > -INFINITY:
        floor, n_tied = top - work.site.tolerance, 0
        for index in range(columns.first, columns.end):
            tied[n_tied] = index
            n_tied += peaks[index] >= floor
        for i in range(n_tied):
            column = column_at(columns, tied[i])
            span.entries = column_of(task, column)
            widest = Widest(floor, 0, -<uint32_t>plan.ranks_break_ties)
            if rank_of(span.entries[span.count - 1]) == MISSING_RANK:
                view = dense_view(task, column)
                with_missing = widest  # So that `widest` can stay in registers.
                scan_view(work, &view, plan.min_leaf_weight, &with_missing)
                widest = with_missing
            else:
                scan_span(plan, scanner, &scan, span, &widest)
            share = <double><int32_t>(widest.code >> 32) / plan.n_distinct[column] - (not widest.code)
            winner = tied[i] if share > widest_share else winner
            code = widest.code if share > widest_share else code
            widest_share = max(widest_share, share)
        if winner >= 0:
            return nominate_cut(work, column_at(columns, winner), winner, top, code)
        top = lower_peaks(work, columns, floor, peaks)
    return -INFINITY


cdef double lower_peaks(
    Work* work, Columns columns, double floor, double* peaks
) except? -2 nogil:
    """The top peaks lay between equal values. Find those columns' true ones, and the new top."""
    cdef double top = -INFINITY, peak
    cdef Py_ssize_t index
    cdef View view
    for index in range(columns.first, columns.end):
        if peaks[index] >= floor:
            view = dense_view(&work.site.task, column_at(columns, index))
            peak = peak_gain(work, &view, work.plan.min_leaf_weight, -INFINITY)
            peaks[index] = peak if peak < floor else -INFINITY
        top = max(top, peaks[index])
    return top


cdef double nominate_cut(
    Work* work, int32_t column, int32_t order, double gain, uint64_t code
) except? -2 nogil:
    cdef View view = dense_view(&work.site.task, column)
    cdef Candidate candidate = blank_candidate(work, &view)
    cdef Cut cut = Cut(0, 0, gain, <uint32_t>~code, code >> 32, True)
    describe_cut(work, &view, &cut, &candidate)
    candidate.order = order
    nominate(work, &candidate)
    return gain


cdef double settle_columns(Work* work, Columns columns, double* peaks) except? -2 nogil:
    """Nominate the best cut of all the plain, presorted columns, and return its gain.

    Plain columns are ordered and unconstrained. The node must scan exactly.
    """
    cdef Scanner scanner = scanner_for(work)
    spend(work, work.site.task.n_rows * (columns.end - columns.first) * work.plan.n_outputs)
    # A constant argument gives each scanner a loop of its own.
    if scanner == SQUARES:
        return settle_with(work, SQUARES, columns, peaks)
    if scanner == TWO_GINI:
        return settle_with(work, TWO_GINI, columns, peaks)
    if scanner == MANY_GINI:
        return settle_with(work, MANY_GINI, columns, peaks)
    return settle_with(work, scanner, columns, peaks)
