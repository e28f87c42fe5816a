# The quick scanners for rows of equal weight: one pass over a column, a few operations a row.

from libc.math cimport INFINITY, frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..support.memory cimport prefetch_at
from .collectors cimport ClassCount, Profile, Scan, Span, consider, sink
from ..data.state cimport ENTRIES_AHEAD, Entry, Target, count_below, rank_of

cdef enum:
    MAX_SKIPPING_CLASSES = 16  # A block's counts then fit in one vector register.


cdef inline void scan_squares(const Scan* scan, Span span, sink* best) noexcept nogil:
    """Work inwards from both ends, which halves the chain of additions and their rounding."""
    cdef const double* residuals = scan.residuals
    cdef const double* reciprocals = scan.reciprocals
    cdef const Entry* entries = span.entries
    cdef Py_ssize_t size, count = span.count
    cdef double mean = 0, left = 0, right = 0, factor
    if span.n_left_out:
        for size in range(count):
            mean += residuals[entries[size].row]
        mean /= count
    for size in range(1, span.min_rows):
        left += residuals[entries[size - 1].row] - mean
        right += residuals[entries[count - size].row] - mean
    for size in range(span.min_rows, (count >> 1) + 1):
        left += residuals[entries[size - 1].row] - mean
        right += residuals[entries[count - size].row] - mean
        factor = reciprocals[size] + reciprocals[count - size]
        consider(best, span, size, left * left * factor)
        if sink is not Profile or 2 * size < count:
            consider(best, span, count - size, right * right * factor)


cdef inline Py_ssize_t first_cut(Span span) noexcept nogil:
    """A place before which there is no cut. Real columns often start with a long run of zeros."""
    cdef uint32_t rank = rank_of(span.entries[0])
    # With missing rows first, the ranks are out of order.
    if span.count <= 8 or rank_of(span.entries[7]) != rank or span.first_place:
        return span.min_rows
    return max(span.min_rows, count_below(span.entries, span.count, rank + 1))


cdef inline Py_ssize_t last_cut(Span span) noexcept nogil:
    cdef uint32_t rank = rank_of(span.entries[span.count - 1])
    if span.count <= 8 or rank_of(span.entries[span.count - 8]) != rank or span.first_place:
        return span.count - span.min_rows
    return min(span.count - span.min_rows, count_below(span.entries, span.count, rank))


cdef inline double inverse_sizes(const double* reciprocals, int64_t left, int64_t count) noexcept nogil:
    """1 / left + 1 / right. In a large node, dividing gives the same sooner than a lookup far away."""
    if count < 16384:
        return reciprocals[left] + reciprocals[count - left]
    return 1.0 / max(left, 1) + 1.0 / max(count - left, 1)


cdef struct TwoClasses:
    const double* table  # n log n for entropy, and 1 / n for Gini.
    bint is_entropy
    int64_t count
    int64_t ones
    double constant


cdef inline double two_class_gain(TwoClasses node, int64_t left, int64_t ones) noexcept nogil:
    cdef const double* table = node.table
    cdef int64_t right = node.count - left, right_ones = node.ones - ones
    cdef double imbalance = ones * node.count - left * node.ones
    if not node.is_entropy:
        return imbalance * imbalance * node.constant * inverse_sizes(table, left, node.count)
    return node.constant - (
        (table[left] - (table[ones] + table[left - ones]))
        + (table[right] - (table[right_ones] + table[right - right_ones]))
    )


cdef inline int64_t count_ones(const Entry* entries, Py_ssize_t count) noexcept nogil:
    """Whole entries are masked and added, which vectorises without shuffles."""
    cdef Entry label = Entry(0, 1)
    cdef uint64_t mask, word, total = 0
    cdef Py_ssize_t i
    memcpy(&mask, &label, 8)
    for i in range(count):
        memcpy(&word, entries + i, 8)
        total += word & mask
    return total // mask


cdef inline void scan_two_classes(
    const Scan* scan, Span span, bint is_entropy, sink* best
) noexcept nogil:
    """Skip each block of rows in which no cut can reach the floor.

    Gain is convex in the class counts on the left. Within a block it is therefore at most its
    value at a corner: with none or all of the block's zeros, and none or all of its ones.
    """
    cdef const Entry* entries = span.entries
    cdef int64_t count = span.count, last = last_cut(span)
    cdef const double* table = scan.n_log_n if is_entropy else scan.reciprocals
    cdef TwoClasses node = TwoClasses(table, is_entropy, count, scan.target.class_rows[1], 0)
    node.ones -= count_ones(entries + count, span.n_left_out)
    if is_entropy:
        node.constant = table[count] - (table[node.ones] + table[count - node.ones])
    else:
        node.constant = 2 * table[count] * table[count]
    cdef int64_t left = first_cut(span) - 1, ones, end, block_ones, line
    if 2 * left <= count:
        ones = count_ones(entries, left)
    else:
        ones = node.ones - count_ones(entries + left, count - left)
    cdef int64_t block = 16 if count < 512 else 32 if count < 4096 else 128, size = block
    cdef double bound, at_start = two_class_gain(node, left, ones), at_end
    while left < last:
        end = min(left + size, last)
        if end - left > 8:
            if end - left == 16:
                block_ones = count_ones(entries + left, 16)
            elif end - left == 32:
                block_ones = count_ones(entries + left, 32)
            elif end - left == 128:
                for line in range(16):
                    prefetch_at(entries, (left + 4 * ENTRIES_AHEAD + 8 * line) * sizeof(Entry))
                block_ones = (
                    count_ones(entries + left, 32) + count_ones(entries + left + 32, 32)
                    + count_ones(entries + left + 64, 32) + count_ones(entries + left + 96, 32)
                )
            else:
                block_ones = count_ones(entries + left, end - left)
            at_end = two_class_gain(node, end, ones + block_ones)
            bound = max(
                max(at_start, at_end),
                max(
                    two_class_gain(node, left + block_ones, ones + block_ones),
                    two_class_gain(node, end - block_ones, ones),
                ),
            )
            if bound < best.floor or rank_of(entries[left]) == rank_of(entries[end]):
                left, ones, at_start, size = end, ones + block_ones, at_end, block
                continue
            if size > 32:
                size = 32
                continue
            at_start = at_end
        while left < end:
            ones += entries[left].key & 1
            left += 1
            consider(best, span, left, two_class_gain(node, left, ones))


cdef inline void reset_counts(const Scan* scan, Span span) noexcept nogil:
    cdef const Target* target = scan.target
    cdef Py_ssize_t i
    for i in range(target.n_present):
        scan.counts[target.present[i]] = ClassCount(0, target.class_rows[target.present[i]])
    for i in range(span.count, span.count + span.n_left_out):
        scan.counts[target.labels[span.entries[i].row]].total -= 1


cdef struct Pairs:  # Gini's cost is twice the pairs of rows that differ in class, per row.
    int64_t n_left
    int64_t left
    int64_t right
    double whole


cdef inline void step_gini(
    const Scan* scan, Span span, Pairs* pairs, int64_t end, sink* best
) noexcept nogil:
    cdef const int32_t* labels = scan.target.labels
    cdef const double* reciprocals = scan.reciprocals
    cdef ClassCount* counts = scan.counts
    cdef ClassCount* counted
    cdef int64_t left, count = span.count
    cdef double gain
    for left in range(pairs.n_left + 1, end + 1):
        counted = &counts[labels[span.entries[left - 1].row]]
        counted.left += 1
        pairs.left += left - counted.left
        pairs.right += left - counted.left + counted.total - count
        gain = 2 * (
            pairs.whole - (pairs.left * reciprocals[left] + pairs.right * reciprocals[count - left])
        )
        if left >= span.min_rows:
            consider(best, span, left, gain)
    pairs.n_left = end


cdef inline bint skip_gini(
    const Scan* scan, Span span, Pairs* pairs, int64_t end, double floor
) noexcept nogil:
    """Pass over a block if none of its cuts can reach the floor.

    Gain is the sum of each class's squared excess on the left, over the sides' sizes. Within the
    block, an excess is largest if the class's rows all come first or all come last.
    """
    cdef const Target* target = scan.target
    cdef const double* reciprocals = scan.reciprocals
    cdef int64_t i, start = pairs.n_left, count = span.count, n_right = count - end, rows
    cdef int64_t left_squares = 0, right_squares = 0
    cdef uint8_t in_block[<int>MAX_SKIPPING_CLASSES]
    cdef uint64_t one_hot[2]
    cdef uint64_t sums[2]  # Bytes add up side by side in these, as no count passes 255.
    cdef ClassCount* counted
    cdef double squares = 0, excess
    sums[0] = sums[1] = 0
    for i in range(start, end):
        memcpy(one_hot, scan.one_hots - target.labels[span.entries[i].row], 16)
        sums[0] += one_hot[0]
        sums[1] += one_hot[1]
    memcpy(in_block, sums, 16)
    if rank_of(span.entries[start]) != rank_of(span.entries[end]):
        for i in range(target.n_present):
            counted, rows = &scan.counts[target.present[i]], in_block[target.present[i]]
            excess = max(
                (counted.left + rows) * count - (start + rows) * counted.total,
                (end - rows) * counted.total - counted.left * count,
            )
            squares += excess * excess
        squares *= reciprocals[count] * reciprocals[count] * max(
            inverse_sizes(reciprocals, start + 1, count), inverse_sizes(reciprocals, end, count)
        )
        if squares >= floor:
            return False
    for i in range(target.n_present):
        counted = &scan.counts[target.present[i]]
        counted.left += in_block[target.present[i]]
        left_squares += <int64_t>counted.left * counted.left
        right_squares += <int64_t>(counted.total - counted.left) * (counted.total - counted.left)
    pairs.n_left, pairs.left = end, (end * end - left_squares) >> 1
    pairs.right = (n_right * n_right - right_squares) >> 1
    return True


cdef inline void scan_many_gini(const Scan* scan, Span span, sink* best) noexcept nogil:
    cdef const Target* target = scan.target
    cdef int64_t i, total, count = span.count, last = count - span.min_rows, end, start
    cdef int64_t block = 32 if count < 4096 else 96
    cdef Pairs pairs = Pairs(0, 0, count * count, 0)
    reset_counts(scan, span)
    for i in range(target.n_present):
        total = scan.counts[target.present[i]].total
        pairs.right -= total * total
    pairs.right >>= 1
    pairs.whole = pairs.right * scan.reciprocals[count]
    if sink is Profile or scan.one_hots == NULL:
        block = count
    else:
        start, last = first_cut(span) - 1, last_cut(span)
        while pairs.n_left < start:
            skip_gini(scan, span, &pairs, min(pairs.n_left + 255, start), INFINITY)
        block = count if count < 96 else block
    while pairs.n_left < last:
        end = min(pairs.n_left + block, last)
        if block == count or not skip_gini(scan, span, &pairs, end, best.floor):
            step_gini(scan, span, &pairs, end, best)


cdef inline void scan_many_entropy(const Scan* scan, Span span, sink* best) noexcept nogil:
    """The classes' terms are summed in fixed point, so that the sum does not drift."""
    cdef const int32_t* labels = scan.target.labels
    cdef const double* table = scan.n_log_n
    cdef ClassCount* counts = scan.counts
    cdef int64_t left, count = span.count, before, after, terms = 0
    cdef ClassCount* counted
    cdef double gain, whole = table[count], scale = scan.scale, unit = 1 / scale
    reset_counts(scan, span)
    for left in range(1, count - span.min_rows + 1):
        counted = &counts[labels[span.entries[left - 1].row]]
        before, after = counted.left, counted.total - counted.left
        counted.left = before + 1
        terms += <int64_t>(
            ((table[before + 1] - table[before]) - (table[after] - table[after - 1])) * scale
        )
        gain = (whole - (table[left] + table[count - left])) + terms * unit
        if gain >= best.floor and left >= span.min_rows:
            consider(best, span, left, gain)


cdef inline double fixed_point_scale(double largest) noexcept nogil:
    cdef int exponent
    frexp(largest + 1, &exponent)
    return ldexp(1.0, 62 - exponent)
