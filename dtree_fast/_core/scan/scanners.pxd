# Which quick scanner a node gets, and how to run it.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from ..support.memory cimport reserve
from .unweighted cimport (
    MAX_SKIPPING_CLASSES,
    fixed_point_scale,
    scan_many_entropy,
    scan_many_gini,
    scan_squares,
    scan_two_classes,
)
from .outputs cimport add_squares_by_row
from .poisson cimport scan_poisson
from .weighted cimport Anchor, scan_weighted, scan_weighted_entropy, scan_weighted_gini
from .collectors cimport ClassCount, Profile, Scan, Span, consider, sink
from ..data.state cimport (
    ABSOLUTE_ERROR,
    C45,
    COUNTS,
    ENTROPY,
    GAINS,
    GINI,
    POISSON,
    SQUARED_ERROR,
    SUMS,
    Plan,
    Site,
    Work,
    classifies,
)


cdef extern from *:
    """
    static const unsigned char ONE_HOTS[32] = {[16] = 1};
    """
    const uint8_t* ONE_HOTS


cdef enum Scanner:
    NO_SCANNER
    SQUARES
    TWO_GINI
    TWO_ENTROPY
    MANY_GINI
    MANY_ENTROPY
    OUTPUTS
    DEVIANCE
    WEIGHTED_SQUARES
    WEIGHTED_TWO
    WEIGHTED_GINI
    WEIGHTED_ENTROPY
    N_SCANNERS


cdef inline Scanner scanner_for(const Work* work) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef const Site* site = work.site
    if plan.criterion == ABSOLUTE_ERROR:
        return NO_SCANNER
    if plan.criterion == POISSON:  # The scanner multiplies three sums, which must not vanish.
        if plan.n_outputs > 1 or min(site.cost, site.lightest * site.targets.prediction) < 1e-80:
            return NO_SCANNER
        return DEVIANCE
    if site.weights == NULL:
        if plan.n_outputs > 1:
            return OUTPUTS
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
    return scanner != NO_SCANNER and scanner != DEVIANCE and scanner != WEIGHTED_GINI


cdef inline int prepare(Work* work, Scanner scanner, Scan* scan) except -1 nogil:
    cdef const Plan* plan = work.plan
    cdef const Site* site = work.site
    cdef Py_ssize_t n_slots = plan.slot_starts[plan.n_outputs]
    scan.site, scan.target, scan.residuals = site, site.targets, site.targets.residuals
    scan.weights, scan.min_weight = site.weights, plan.min_leaf_weight
    scan.samples_first, scan.width, scan.scale = True, 0, 0
    scan.interleaved, scan.starts = NULL, NULL
    scan.counts, scan.one_hots, scan.sums, scan.gains = NULL, NULL, NULL, NULL
    scan.reciprocals, scan.n_log_n = plan.reciprocals, plan.n_log_n
    if scanner == WEIGHTED_TWO or scanner == TWO_GINI:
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
        scan.gains = <double*>reserve(&work.scratch[<int>GAINS], site.task.n_rows + 1, sizeof(double))
    return 0


cdef inline void add_outputs(const Plan* plan, Scan scan, Span span) noexcept nogil:
    cdef Profile profile = Profile(-INFINITY, scan.gains)
    cdef Py_ssize_t output
    if scan.width and span.n_left_out == 0:
        add_squares_by_row(&scan, span.entries, span.count)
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
    elif scanner == DEVIANCE:
        scan_poisson(scan, span, best)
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
