"""Run a quick scanner on one ordered column, for its peak gain or for where the peak lies.

Where no scanner is exact for a criterion, one may still bound its gains.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from ..split.candidates cimport rows_needed
from ..support.memory cimport reserve
from .scanners cimport (
    DEVIANCE,
    NO_SCANNER,
    WEIGHTED_ENTROPY,
    WEIGHTED_GINI,
    Scanner,
    is_exact,
    prepare,
    scan_span,
    scanner_for,
)
from .collectors cimport Peak, Scan, Span
from ..data.state cimport C45, LEARN, MOVED_ENTRIES, Entry, Site


cdef bint scans_exactly(const Work* work) noexcept nogil:
    """Whether `peak_gain` is exact at this node and `locate_cut` applies."""
    return is_exact(work, scanner_for(work))


cdef inline double as_bound(const Work* work, Scanner scanner, double peak) noexcept nogil:
    """Allow for rounding."""
    cdef const Site* site = work.site
    if scanner == WEIGHTED_GINI:
        return peak + 1e-13 * site.weight * (site.weight / site.lightest)
    if scanner == WEIGHTED_ENTROPY:
        return peak + 1e-9 * site.weight
    return peak + 1e-6 * site.cost + 4 * site.tolerance


cdef double bound_slack(const Work* work) noexcept nogil:
    """By how much `peak_gain` may exceed the best gain of a plain column."""
    cdef Scanner scanner = scanner_for(work)
    if is_exact(work, scanner):
        return 0
    if (scanner == WEIGHTED_ENTROPY or scanner == DEVIANCE) and work.plan.min_leaf_weight == 0:
        return 2 * as_bound(work, scanner, 0)
    return INFINITY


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


cdef int locate_widest(Work* work, const View* view, Widest* widest) except -1 nogil:
    return scan_view(work, view, work.plan.min_leaf_weight, widest)
