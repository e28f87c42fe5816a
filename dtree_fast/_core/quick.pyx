"""One-pass scanners for the common case: a numeric column, and rows of equal weight.

A first, branch-free pass finds only a column's peak gain. A second finds where the peak lies,
and runs for few columns. A cut's place is the number of rows on its left. The order that puts
missing rows first counts its places on from the node's number of rows.
"""

from libc.math cimport INFINITY, M_LOG2E, frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy, memset

from .cuts cimport gap_between, offer
from .memory cimport reserve
from .state cimport (
    ABSOLUTE_ERROR,
    COUNTS,
    ENTROPY,
    GAINS,
    GINI,
    LEARN,
    MOVED_ENTRIES,
    POISSON,
    Entry,
    Plan,
    Site,
    Target,
    classifies,
    rank_of,
)


cdef struct Span:  # The rows to cut, and those that the missing-value policy leaves out.
    const Entry* entries
    Py_ssize_t count
    Py_ssize_t n_left_out  # They follow the others.
    Py_ssize_t min_rows
    Py_ssize_t first_place


cdef struct Peak:
    double floor

cdef struct Profile:  # Sums the gains of several outputs.
    double* gains

ctypedef fused sink:
    Peak
    Cut
    Profile


cdef inline void consider(sink* best, const Span* span, Py_ssize_t left, double gain) noexcept nogil:
    cdef const Entry* pair = span.entries + left - 1
    cdef const double* parts = [-1e300, 0.0]
    if sink is Profile:
        best.gains[left] += gain
    elif sink is Peak:
        gain += parts[(pair[0].key ^ pair[1].key) > 1]
        best.floor = gain if gain > best.floor else best.floor
    elif gain >= best.floor and (pair[0].key ^ pair[1].key) > 1:
        offer(best, gain, span.first_place + left, gap_between(rank_of(pair[0]), rank_of(pair[1])))


cdef inline void scan_squares(
    const Plan* plan, const Target* target, Span span, sink* result
) noexcept nogil:
    """Work inwards from both ends, which halves the chain of additions and their rounding."""
    cdef const double* residuals = target.residuals
    cdef const double* reciprocals = plan.reciprocals
    cdef const Entry* entries = span.entries
    cdef Py_ssize_t size, count = span.count
    cdef double mean = 0, left = 0, right = 0, factor
    cdef sink best = result[0]
    if span.n_left_out:
        for size in range(count):
            mean += residuals[entries[size].row]
        mean /= count
    for size in range(1, count // 2 + 1):
        left += residuals[entries[size - 1].row] - mean
        right += residuals[entries[count - size].row] - mean
        if size >= span.min_rows:
            factor = reciprocals[size] + reciprocals[count - size]
            consider(&best, &span, size, left * left * factor)
            if sink is not Profile or 2 * size < count:
                consider(&best, &span, count - size, right * right * factor)
    result[0] = best


cdef struct TwoClasses:
    const double* reciprocals
    const double* n_log_n  # NULL for Gini.
    int64_t count
    int64_t ones
    double constant


cdef inline double two_class_gain(const TwoClasses* node, int64_t left, int64_t ones) noexcept nogil:
    cdef const double* table = node.n_log_n
    cdef int64_t right = node.count - left, right_ones = node.ones - ones
    cdef double imbalance
    if table == NULL:
        imbalance = ones * node.count - left * node.ones
        return (
            imbalance * imbalance * node.constant
            * (node.reciprocals[left] + node.reciprocals[right])
        )
    return node.constant - (
        (table[left] - (table[ones] + table[left - ones]))
        + (table[right] - (table[right_ones] + table[right - right_ones]))
    )


cdef inline uint32_t count_ones(const Entry* entries, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t ones = 0
    for i in range(count):
        ones += entries[i].key & 1
    return ones


cdef inline void scan_two_classes(
    const Plan* plan, const Target* target, Span span, sink* result
) noexcept nogil:
    """Skip each block of rows in which no cut can reach the floor.

    Gain is convex in the class counts on the left. Within a block it is therefore at most its
    value at a corner: with none or all of the block's zeros, and none or all of its ones.
    """
    cdef const Entry* entries = span.entries
    cdef int64_t count = span.count, last = count - span.min_rows
    cdef TwoClasses node = TwoClasses(
        plan.reciprocals, plan.n_log_n, count,
        target.class_rows[1] - count_ones(entries + count, span.n_left_out), 0,
    )
    if node.n_log_n == NULL:
        node.constant = 2 * plan.reciprocals[count] * plan.reciprocals[count]
    else:
        node.constant = node.n_log_n[count] - (
            node.n_log_n[node.ones] + node.n_log_n[count - node.ones]
        )
    cdef int64_t left = span.min_rows - 1, ones = count_ones(entries, left), end, block_ones
    cdef double bound, at_start = two_class_gain(&node, left, ones), at_end
    cdef int64_t block = 16 if count < 512 else 32 if count < 8192 else 128
    cdef sink best = result[0]
    while left < last:
        end = min(left + block, last)
        if sink is not Profile and end - left > 8:
            block_ones = count_ones(entries + left, end - left)
            at_end = two_class_gain(&node, end, ones + block_ones)
            bound = max(
                max(at_start, at_end),
                max(
                    two_class_gain(&node, left + block_ones, ones + block_ones),
                    two_class_gain(&node, end - block_ones, ones),
                ),
            )
            at_start = at_end
            if bound < best.floor or rank_of(entries[left]) == rank_of(entries[end]):
                left, ones = end, ones + block_ones
                continue
        while left < end:
            ones += entries[left].key & 1
            left += 1
            consider(&best, &span, left, two_class_gain(&node, left, ones))
    result[0] = best


cdef struct ClassCount:
    int32_t left
    int32_t total


cdef inline void scan_many_classes(
    const Plan* plan, const Target* target, Span span, ClassCount* classes, sink* result
) noexcept nogil:
    """Update the sums over classes in constant time a row, in integers so that nothing drifts."""
    cdef const int32_t* labels = target.labels
    cdef const double* table = plan.n_log_n
    cdef const double* reciprocals = plan.reciprocals
    cdef int64_t i, left, count = span.count, before, after
    cdef int64_t left_pairs = 0, right_pairs = count * count, terms = 0
    cdef ClassCount* counted
    cdef double whole, scale, unit
    cdef int exponent
    cdef sink best = result[0]
    for i in range(target.n_present):
        classes[target.present[i]] = ClassCount(0, target.class_rows[target.present[i]])
    for i in range(count, count + span.n_left_out):
        classes[labels[span.entries[i].row]].total -= 1
    if table == NULL:
        # Gini's cost is the number of ordered pairs of rows that differ in class, per row.
        for i in range(target.n_present):
            before = classes[target.present[i]].total
            right_pairs -= before * before
        right_pairs //= 2
        whole = right_pairs * reciprocals[count]
        for left in range(1, count - span.min_rows + 1):
            counted = &classes[labels[span.entries[left - 1].row]]
            before = counted.left
            counted.left = before + 1
            left_pairs += left - 1 - before
            right_pairs -= (count - left + 1) - (counted.total - before)
            if left >= span.min_rows:
                consider(&best, &span, left, 2 * (whole - (
                    left_pairs * reciprocals[left] + right_pairs * reciprocals[count - left]
                )))
    else:
        frexp(table[count] + 1, &exponent)
        scale = ldexp(1.0, 62 - exponent)
        unit = 1 / scale
        for left in range(1, count - span.min_rows + 1):
            counted = &classes[labels[span.entries[left - 1].row]]
            before, after = counted.left, counted.total - counted.left
            counted.left = before + 1
            terms += <int64_t>(
                ((table[before + 1] - table[before]) - (table[after] - table[after - 1])) * scale
            )
            if left >= span.min_rows:
                consider(
                    &best, &span, left,
                    (table[count] - (table[left] + table[count - left])) + terms * unit,
                )
    result[0] = best


cdef inline int scan_output(Work* work, Py_ssize_t output, Span span, sink* best) except -1 nogil:
    cdef const Plan* plan = work.plan
    cdef const Target* target = &work.site.targets[output]
    if not classifies(plan):
        scan_squares(plan, target, span, best)
    elif plan.labels_in_keys:
        scan_two_classes(plan, target, span, best)
    else:
        scan_many_classes(plan, target, span, <ClassCount*>reserve(
            &work.scratch[<int>COUNTS], 2 * plan.slot_starts[plan.n_outputs], sizeof(int32_t)
        ), best)
    return 0


cdef inline int scan_span(Work* work, Span span, sink* best) except -1 nogil:
    cdef Py_ssize_t output, left
    cdef Profile profile
    if span.count < 2 * span.min_rows:
        return 0
    if work.plan.n_outputs == 1:
        return scan_output(work, 0, span, best)
    profile.gains = <double*>reserve(&work.scratch[<int>GAINS], span.count, sizeof(double))
    memset(profile.gains, 0, span.count * sizeof(double))
    for output in range(work.plan.n_outputs):
        scan_output(work, output, span, &profile)
    cdef sink local = best[0]
    for left in range(span.min_rows, span.count - span.min_rows + 1):
        consider(&local, &span, left, profile.gains[left])
    best[0] = local
    return 0


cdef const Entry* missing_first(Work* work, const View* view) except NULL nogil:
    cdef Py_ssize_t n_known = view.n_stored - view.n_missing
    cdef Entry* moved = <Entry*>reserve(
        &work.scratch[<int>MOVED_ENTRIES], view.n_stored, sizeof(Entry)
    )
    memcpy(moved, view.entries + n_known, view.n_missing * sizeof(Entry))
    memcpy(moved + view.n_missing, view.entries, n_known * sizeof(Entry))
    return moved


cdef inline int scan_view(
    Work* work, const View* view, Py_ssize_t min_rows, sink* best
) except -1 nogil:
    cdef Py_ssize_t count = view.n_stored
    cdef Py_ssize_t n_left_out = 0 if work.plan.missing == LEARN else view.n_missing
    scan_span(work, Span(view.entries, count - n_left_out, n_left_out, min_rows, 0), best)
    if view.n_missing > n_left_out:
        scan_span(work, Span(missing_first(work, view), count, 0, min_rows, count), best)
    return 0


cdef bint is_countable(const Work* work) noexcept nogil:
    """Whether `peak_gain` and `locate_cut` apply to this node."""
    return (
        work.site.weights == NULL
        and work.plan.criterion != POISSON
        and work.plan.criterion != ABSOLUTE_ERROR
    )


cdef double peak_gain(
    Work* work, const View* view, Py_ssize_t min_rows, double floor
) except? -2 nogil:
    """The best gain of a dense view, or -inf if none is above `floor`."""
    cdef Peak peak = Peak(max(floor, -1e299))
    scan_view(work, view, min_rows, &peak)
    return peak.floor if peak.floor > max(floor, -1e299) else -INFINITY


cdef int locate_cut(Work* work, const View* view, Py_ssize_t min_rows, Cut* cut) except -1 nogil:
    return scan_view(work, view, min_rows, cut)


cdef double weighted_peak(const Work* work, const Entry* entries) noexcept nogil:
    """The best fall in squared error, with two classes read as 0 and 1."""
    cdef const Site* site = work.site
    cdef const Target* target = site.targets
    cdef Span span = Span(entries, site.task.n_rows, 0, 1, 0)
    cdef Py_ssize_t left
    cdef Peak peak = Peak(0)
    cdef double weight, left_weight = 0, imbalance = 0, residual
    cdef double by_label[2]
    cdef bint has_labels = work.plan.labels_in_keys
    if has_labels:
        by_label[0] = -target.class_weights[1] / site.weight
        by_label[1] = target.class_weights[0] / site.weight
    for left in range(1, span.count):
        weight = site.weights[entries[left - 1].row] if site.weights != NULL else 1.0
        if has_labels:
            residual = by_label[entries[left - 1].key & 1]
        else:
            residual = target.residuals[entries[left - 1].row]
        left_weight += weight
        imbalance += weight * residual
        consider(
            &peak, &span, left, imbalance * imbalance / (left_weight * (site.weight - left_weight))
        )
    return peak.floor * site.weight


cdef double weighted_bound(Work* work, const View* view) except? -2 nogil:
    """A gain that no cut of a dense view exceeds, for nodes that are not countable."""
    cdef const Plan* plan = work.plan
    cdef const Site* site = work.site
    cdef const Target* target = site.targets
    if (
        plan.n_outputs > 1
        or plan.criterion == ABSOLUTE_ERROR
        or (classifies(plan) and not plan.labels_in_keys)
        or (view.n_missing and plan.missing != LEARN)
        # The right side comes from a subtraction, and squares must stay within range.
        or site.lightest < 1e-9 * site.weight
        or site.cost * site.lightest < 1e-250
    ):
        return INFINITY
    cdef double bound = weighted_peak(work, view.entries)
    if view.n_missing:
        bound = max(bound, weighted_peak(work, missing_first(work, view)))
    # Entropy and deviance fall by no more than Pearson's chi-squared statistic.
    if plan.criterion == GINI:
        bound *= 2
    elif plan.criterion == ENTROPY:
        bound *= M_LOG2E * (
            (site.weight / target.class_weights[0]) * (site.weight / target.class_weights[1])
        )
    elif plan.criterion == POISSON:
        bound /= target.prediction
    return bound * 1.001 + 1e-9 * site.cost
