"""The most that any cut can gain inside a run of buckets, from the running totals at its two ends.

A gain is convex in the sums on the left of the cut. So if a polygon holds every sum that the rows
of the run could give, in any order, no cut beats its corners. For classes, the corners put all of
one class first. For numbers, the running sum strays from a straight line by at most
sqrt(weight × squared error) / 2, by the Cauchy-Schwarz inequality.

Entropy and Poisson's deviance gain no more than Pearson's chi-squared, which is a squared gain. They
take logarithms only where that reaches the floor.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, M_LOG2E, log2, sqrt
from libc.string cimport memcpy

from ..criteria.formulas cimport counted_entropy, explained_deviance, squared_gain, x_log_x
from ..data.node cimport NodeStats, has_whole_weights
from ..data.params cimport ENTROPY, GINI, POISSON, SQUARED_ERROR, classifies
from ..data.workspace cimport Workspace
from .buckets cimport MAX_WIDTH, ROWS, SUM_OF_SQUARES, TOTAL, WEIGHT, Buckets, has_many_classes
from .limits cimport LeafLimits, allows_leaf


cdef bint start_bounding(const Workspace* work, const Buckets* buckets, Bounding* node) noexcept nogil:
    """Fill in `node`, and return whether the buckets' sums are precise enough to bound its gains."""
    cdef const NodeStats* stats = work.node
    cdef Py_ssize_t i
    cdef double mean, largest_factor = 0
    node.formula, node.width, node.has_classes = work.params.formula, buckets.width, classifies(&work.params)
    node.n_totals = buckets.width - TOTAL if has_many_classes(work) else 1
    node.limits = LeafLimits(work.params.min_leaf_rows, work.params.min_leaf_weight, 0)
    node.centre, node.cost, node.floor, node.missing = buckets.centre, stats.cost, -INFINITY, NULL
    memcpy(node.whole, buckets.sums + (buckets.width << buckets.bits), buckets.width * sizeof(double))
    for i in range(node.n_totals):
        node.means[i] = mean = node.whole[TOTAL + i] / node.whole[<int>WEIGHT]
        if node.formula == POISSON:
            node.factors[i] = 1 / stats.outputs.prediction
        elif node.formula != ENTROPY:
            node.factors[i] = 2 if work.data.labels_in_entries else 1
        elif node.n_totals == 1:
            node.factors[i] = M_LOG2E / (mean * (1 - mean))
        else:
            node.factors[i] = M_LOG2E / mean if stats.outputs.class_rows[i] else 0
        largest_factor = max(largest_factor, node.factors[i] if node.factors[i] >= 0 else INFINITY)
    # A sum of n terms mostly errs by about sqrt(n) roundings of its size. The factors here and below are
    # wide margins over that, and charge the whole error to the lightest side. They only open more buckets.
    cdef double rounding = DBL_EPSILON * (64 + 16 * sqrt(buckets.first_rows))
    cdef bint sums_are_exact = has_whole_weights(stats)
    node.weight_error = 0 if sums_are_exact else rounding * buckets.first_weight
    node.squares_error = 0 if sums_are_exact and node.has_classes else 4 * rounding * buckets.first_squares
    node.total_error = sqrt(node.squares_error * rounding) * sqrt(buckets.first_weight)
    # A side this heavy has its weight right to 1 in 100,000, within the share that `raise_floor` takes off.
    node.safe_weight = max(stats.lightest_weight / 2, 1e5 * node.weight_error)
    # A gain is excess² / weight, so an error e in the excess moves it by about 2e × sqrt(gain / weight).
    node.slack = 4 * stats.tolerance + node.n_totals * largest_factor * node.squares_error + (
        8 * node.total_error * sqrt(node.n_totals * largest_factor) * sqrt(stats.cost / node.safe_weight)
    )
    if node.formula == ENTROPY:
        node.slack += 64 * DBL_EPSILON * stats.weight * (1 + abs(log2(stats.weight)))
        node.slack += 1000 * node.weight_error
    # Squares of these sums are multiplied by weights, which must not vanish.
    return node.slack < 1e-4 * stats.cost and min(stats.cost, node.safe_weight) > 1e-60


cdef inline bint is_rough(const Bounding* node, double weight) noexcept nogil:
    """Whether a cut with this weight on its left has a side too light for its sums to be trusted."""
    return min(weight, node.whole[<int>WEIGHT] - weight) < node.safe_weight


cdef inline double excess_squares(const Bounding* node, const double* left) noexcept nogil:
    cdef double total = 0, excess
    cdef Py_ssize_t i
    for i in range(node.n_totals):
        excess = left[TOTAL + i] - node.means[i] * left[<int>WEIGHT]
        total += node.factors[i] * excess * excess
    return total


cdef inline double entropy_of(const Bounding* node, const double* sums, bint of_rest) noexcept nogil:
    """The cost of the rows that `sums` describes, or of all the others."""
    cdef double weight = node.whole[<int>WEIGHT] - sums[<int>WEIGHT] if of_rest else sums[<int>WEIGHT]
    cdef double terms = 0, one_class = 0
    cdef Py_ssize_t i
    for i in range(node.n_totals):
        one_class = node.whole[TOTAL + i] - sums[TOTAL + i] if of_rest else sums[TOTAL + i]
        terms += x_log_x(one_class)
    return counted_entropy(x_log_x(weight), x_log_x(weight - one_class) if node.n_totals == 1 else 0.0, terms)


cdef inline double gain_at(const Bounding* node, const double* left) noexcept nogil:
    """The gain of a cut that is not rough, or +inf if Poisson's sums are too near zero to tell."""
    cdef double weight = left[<int>WEIGHT], rest = node.whole[<int>WEIGHT] - weight, total, rest_total, mean
    if node.formula == ENTROPY:
        return node.cost - entropy_of(node, left, False) - entropy_of(node, left, True)
    if node.formula != POISSON:
        return excess_squares(node, left) * squared_gain(1.0, weight, node.whole[<int>WEIGHT])
    total, mean = left[<int>TOTAL] + node.centre * weight, node.centre + node.means[0]
    rest_total = mean * node.whole[<int>WEIGHT] - total
    if min(total, rest_total) <= 1e6 * (node.total_error + mean * node.weight_error):
        return INFINITY
    return explained_deviance(total, weight * mean) + explained_deviance(rest_total, rest * mean)


cdef inline const double* with_missing(const Bounding* node, const double* left, double* both) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(node.width):
        both[i] = left[i] + node.missing[i]
    return both


cdef inline bint is_surely_allowed(const Bounding* node, const double* left) noexcept nogil:
    cdef double weight = min(left[<int>WEIGHT], node.whole[<int>WEIGHT] - left[<int>WEIGHT])
    cdef double n_rows = min(left[<int>ROWS], node.whole[<int>ROWS] - left[<int>ROWS])
    return weight >= node.safe_weight and allows_leaf(node.limits, n_rows, weight - 2 * node.weight_error)


cdef double estimated_gain(const Bounding* node, const double* left) noexcept nogil:
    """A cut's squared gain, which ranks cuts about as the criterion does. -inf unless surely allowed."""
    if not is_surely_allowed(node, left):
        return -INFINITY
    return excess_squares(node, left) * squared_gain(1.0, left[<int>WEIGHT], node.whole[<int>WEIGHT])


cdef inline void raise_floor_once(Bounding* node, const double* left) noexcept nogil:
    cdef double gain = estimated_gain(node, left)
    if gain > node.floor and node.formula != GINI and node.formula != SQUARED_ERROR:
        gain = gain_at(node, left)
    if gain < INFINITY:
        node.floor = max(node.floor, gain * (1 - 1e-4 if node.weight_error else 1 - 1e-5) - 2 * node.slack)


cdef void raise_floor(Bounding* node, const double* left) noexcept nogil:
    """Count the cut with these known rows on its left among those that the winner must match."""
    cdef double both[<int>MAX_WIDTH]
    raise_floor_once(node, left)
    if node.missing != NULL:
        raise_floor_once(node, with_missing(node, left, both))


cdef inline double bound_edge(const Bounding* node, const double* left) noexcept nogil:
    if min(left[<int>ROWS], node.whole[<int>ROWS] - left[<int>ROWS]) < node.limits.rows:
        return -INFINITY
    if is_rough(node, left[<int>WEIGHT]):
        return INFINITY
    cdef double weight = left[<int>WEIGHT]
    cdef double bound = excess_squares(node, left) * squared_gain(1.0, weight, node.whole[<int>WEIGHT])
    if bound < node.floor or node.formula == GINI or node.formula == SQUARED_ERROR:
        return bound
    return min(bound, gain_at(node, left))


cdef inline double bound_by_parting(
    const Bounding* node, const double* start, const double* end
) noexcept nogil:
    """No cut beats a split into the rows before the run, each row of it alone, and the rows after it."""
    cdef double before = start[<int>WEIGHT], after = node.whole[<int>WEIGHT] - end[<int>WEIGHT], bound = 0
    cdef double weight = end[<int>WEIGHT] - before, total, squares
    cdef Py_ssize_t i
    if start[<int>ROWS] > 0:
        bound += excess_squares(node, start) / before if before >= node.safe_weight else INFINITY
    if end[<int>ROWS] < node.whole[<int>ROWS]:
        bound += excess_squares(node, end) / after if after >= node.safe_weight else INFINITY
    for i in range(node.n_totals):
        total = end[TOTAL + i] - start[TOTAL + i]
        squares = total if node.has_classes else end[<int>SUM_OF_SQUARES] - start[<int>SUM_OF_SQUARES]
        bound += node.factors[i] * (squares - node.means[i] * (2 * total - node.means[i] * weight))
    return bound


cdef inline double bound_many_classes(
    const Bounding* node, const double* start, const double* end
) noexcept nogil:
    """A class's excess is largest if its rows all come first, or all come last."""
    cdef double weight = end[<int>WEIGHT] - start[<int>WEIGHT], squares = 0, own, excess
    cdef Py_ssize_t i
    for i in range(node.n_totals):
        own, excess = end[TOTAL + i] - start[TOTAL + i], start[TOTAL + i] - node.means[i] * start[<int>WEIGHT]
        excess = max(excess + own * (1 - node.means[i]), (weight - own) * node.means[i] - excess)
        squares += node.factors[i] * excess * excess
    cdef double bound = squares * max(
        squared_gain(1.0, start[<int>WEIGHT], node.whole[<int>WEIGHT]),
        squared_gain(1.0, end[<int>WEIGHT], node.whole[<int>WEIGHT]),
    )
    if bound < node.floor or node.formula == GINI:
        return bound
    return min(bound, node.cost - entropy_of(node, start, False) - entropy_of(node, end, True))


cdef inline double bound_by_corners(
    const Bounding* node, const double* start, const double* end
) noexcept nogil:
    cdef double weight = end[<int>WEIGHT] - start[<int>WEIGHT], total = end[<int>TOTAL] - start[<int>TOTAL]
    cdef double corners[4][4]
    cdef double reach, excess, bound = 0, exact = 0
    cdef int i
    for i in range(4):
        corners[i][<int>WEIGHT] = (end if i & 1 else start)[<int>WEIGHT]
        corners[i][<int>TOTAL] = (end if i & 1 else start)[<int>TOTAL]
    if node.has_classes:
        corners[2][<int>WEIGHT], corners[2][<int>TOTAL] = start[<int>WEIGHT] + total, end[<int>TOTAL]
        corners[3][<int>WEIGHT], corners[3][<int>TOTAL] = end[<int>WEIGHT] - total, start[<int>TOTAL]
    else:
        reach = end[<int>SUM_OF_SQUARES] - start[<int>SUM_OF_SQUARES] + 2 * node.squares_error
        reach = sqrt(max((weight + node.weight_error) * reach - total * total, 0.0)) / 2 + node.total_error
        for i in range(4):
            corners[i][<int>TOTAL] += reach if i & 2 else -reach
    for i in range(4):
        excess = corners[i][<int>TOTAL] - node.means[0] * corners[i][<int>WEIGHT]
        bound = max(bound, squared_gain(excess, corners[i][<int>WEIGHT], node.whole[<int>WEIGHT]))
    bound *= node.factors[0]
    if bound < node.floor or node.formula == GINI or node.formula == SQUARED_ERROR:
        return bound
    for i in range(4):
        exact = max(exact, gain_at(node, corners[i]))
    return min(bound, exact)


cdef inline double bound_one_order(
    const Bounding* node, const double* start, const double* end, bint is_pure
) noexcept nogil:
    if not allows_leaf(
        node.limits, min(end[<int>ROWS], node.whole[<int>ROWS] - start[<int>ROWS]),
        min(end[<int>WEIGHT], node.whole[<int>WEIGHT] - start[<int>WEIGHT]) + 2 * node.weight_error,
    ):
        return -INFINITY
    if is_pure:
        return max(bound_edge(node, start), bound_edge(node, end))
    cdef double bound = INFINITY
    if not (is_rough(node, start[<int>WEIGHT]) or is_rough(node, end[<int>WEIGHT])):
        if node.n_totals == 1:
            bound = bound_by_corners(node, start, end)
        else:
            bound = bound_many_classes(node, start, end)
    # Where the run outweighs the rows on one side of it, the corners give a loose bound.
    cdef double lighter_side = min(start[<int>WEIGHT], node.whole[<int>WEIGHT] - end[<int>WEIGHT])
    if bound >= node.floor and end[<int>WEIGHT] - start[<int>WEIGHT] > lighter_side:
        bound = min(bound, bound_by_parting(node, start, end))
    return bound


cdef double bound_cuts(
    const Bounding* node, const double* start, const double* end, bint is_pure
) noexcept nogil:
    """Bound the cuts inside a run and at its ends. A pure run holds one value, so has only ends."""
    cdef double both[2][<int>MAX_WIDTH]
    cdef double bound = bound_one_order(node, start, end, is_pure)
    if node.missing == NULL:
        return bound
    start, end = with_missing(node, start, both[0]), with_missing(node, end, both[1])
    return max(bound, bound_one_order(node, start, end, is_pure))


cdef double bound_subsets(const Bounding* node, const double* sums, Py_ssize_t n_buckets) noexcept nogil:
    """Bound every subset of levels by a split with a branch for each. Each must have its own bucket."""
    cdef double level[<int>MAX_WIDTH]
    cdef double bound = 0
    cdef Py_ssize_t i, _
    for _ in range(n_buckets):
        if sums[node.width] > sums[<int>ROWS]:
            for i in range(node.width):
                level[i] = sums[node.width + i] - sums[i]
            if level[<int>WEIGHT] < node.safe_weight:
                return INFINITY
            bound += excess_squares(node, level) / level[<int>WEIGHT] + node.slack
        sums += node.width
    return bound
