"""The first pass of the common scanners, for several columns at once.

A column's lane computes what `scan_squares` or `scan_weighted` would, to the bit. For two
unweighted classes it computes a bound, which rules out most columns.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..criteria.impurity cimport least_reaching, lighter_half
from ..support.lanes cimport (
    MAX_LANES,
    N_LANES,
    Lanes,
    from_array,
    if_bits_differ,
    lane_of,
    larger,
    largest,
    spread,
    unless_above,
    vectorised,
)
from ..support.memory cimport prefetch_at
from .unweighted cimport count_ones
from ..data.state cimport ENTRIES_AHEAD, Entry, Plan, classifies, column_at, column_of


cdef struct Spans:  # A node's rows in each lane's column, none of them missing.
    const Entry* entries[<int>MAX_LANES]
    Py_ssize_t count
    Py_ssize_t min_rows


cdef inline void prefetch_entries(const Spans* spans, Py_ssize_t place) noexcept nogil:
    cdef int lane
    for lane in range(N_LANES):
        prefetch_at(spans.entries[lane], place * <Py_ssize_t>sizeof(Entry))


cdef inline Lanes by_row(const double* values, const Spans* spans, Py_ssize_t place) noexcept nogil:
    cdef double found[<int>MAX_LANES]
    cdef int lane
    for lane in range(N_LANES):
        found[lane] = values[spans.entries[lane][place].row]
    return from_array(found)


cdef inline Lanes by_label(const double* values, const Spans* spans, Py_ssize_t place) noexcept nogil:
    cdef double found[<int>MAX_LANES]
    cdef int lane
    for lane in range(N_LANES):
        found[lane] = values[spans.entries[lane][place].key & 1]
    return from_array(found)


cdef inline Lanes entries_at(const Spans* spans, Py_ssize_t place) noexcept nogil:
    """Their bits, for `if_ranks_differ`."""
    cdef double found[<int>MAX_LANES]
    cdef int lane
    for lane in range(N_LANES):
        memcpy(&found[lane], &spans.entries[lane][place], 8)
    return from_array(found)


cdef inline Lanes if_ranks_differ(Lanes entries, Lanes others, Lanes gain) noexcept nogil:
    cdef Entry rank_bits = Entry(0, ~<uint32_t>1)
    cdef uint64_t mask
    memcpy(&mask, &rank_bits, 8)
    return if_bits_differ(entries, others, mask, gain)


cdef inline Lanes peaks_of_squares(const Scan* scan, const Spans* spans, bint checks_ranks) noexcept nogil:
    cdef const double* residuals = scan.residuals
    cdef const double* reciprocals = scan.reciprocals
    cdef Py_ssize_t size, count = spans.count
    cdef Lanes left = spread(0), right = left, peak = left, left_square, right_square, low, high, inner
    for size in range(1, spans.min_rows):
        left += by_row(residuals, spans, size - 1)
        right += by_row(residuals, spans, count - size)
    low, high = entries_at(spans, spans.min_rows - 1), entries_at(spans, count - spans.min_rows)
    for size in range(spans.min_rows, (count >> 1) + 1):
        if size & 7 == 0:
            prefetch_entries(spans, size + ENTRIES_AHEAD)
            prefetch_entries(spans, count - size - ENTRIES_AHEAD)
        left += by_row(residuals, spans, size - 1)
        right += by_row(residuals, spans, count - size)
        left_square, right_square = left * left, right * right
        if checks_ranks:
            inner = entries_at(spans, size)
            left_square, low = if_ranks_differ(low, inner, left_square), inner
            inner = entries_at(spans, count - size - 1)
            right_square, high = if_ranks_differ(high, inner, right_square), inner
        peak = larger(
            peak, larger(left_square, right_square) * (reciprocals[size] + reciprocals[count - size])
        )
    return peak


cdef inline Lanes peaks_of_side(
    const Scan* scan, const Spans* spans, bint checks_ranks, bint has_labels, bint from_right
) noexcept nogil:
    """Of the cuts that leave at most half the weight on one side."""
    cdef Py_ssize_t size, place, count = spans.count
    cdef double total = scan.site.weight
    cdef Lanes half = spread(lighter_half(total)), least = spread(least_reaching(scan.min_weight))
    cdef Lanes weight = spread(0), imbalance = weight, peak = weight, added, gain, inner
    cdef Lanes outer = entries_at(spans, count - 1 if from_right else 0)
    for size in range(1, count - spans.min_rows + 1):
        place = count - size if from_right else size - 1
        added = by_row(scan.weights, spans, place)
        weight += added
        if has_labels:
            imbalance += added * by_label(scan.by_label, spans, place)
        else:
            imbalance += added * by_row(scan.residuals, spans, place)
        gain = imbalance * total * (imbalance / (weight * (total - weight)))
        if checks_ranks:
            inner = entries_at(spans, place - 1 if from_right else place + 1)
            gain, outer = if_ranks_differ(outer, inner, gain), inner
        if size >= spans.min_rows:
            peak = larger(peak, unless_above(weight, half, unless_above(least, weight, gain)))
        if size & 7 == 0:
            if largest(half - weight) < 0:
                break
            prefetch_entries(spans, place - ENTRIES_AHEAD if from_right else place + ENTRIES_AHEAD)
    return peak


cdef inline Lanes squares_at(Lanes imbalance, Lanes size, double count) noexcept nogil:
    return imbalance * imbalance * count / (size * (count - size))


cdef inline Lanes bound_blocks(
    const Scan* scan, const Spans* spans, Py_ssize_t size, Py_ssize_t until, Py_ssize_t block,
    bint from_right, Lanes* imbalance,
) noexcept nogil:
    """Bound the cuts that leave `size` to `until` rows on one side. See `scan_two_classes` for why."""
    cdef Py_ssize_t count = spans.count, place, line
    cdef double found[<int>MAX_LANES]
    cdef Lanes peak = spread(0), before = imbalance[0], ones, zeros, ones_first
    cdef int lane
    while size < min(until, count >> 1):
        place = count - size - block if from_right else size
        for line in range(block >> 3):
            prefetch_entries(spans, place + 8 * line + (-ENTRIES_AHEAD if from_right else ENTRIES_AHEAD))
        for lane in range(N_LANES):
            found[lane] = count_ones(spans.entries[lane] + place, block)
        ones = from_array(found)
        zeros, ones_first = <double>block - ones, before + ones * scan.by_label[1]
        peak = larger(peak, larger(
            squares_at(ones_first, ones + <double>size, count),
            squares_at(before + zeros * scan.by_label[0], zeros + <double>size, count),
        ))
        before, size = ones_first + zeros * scan.by_label[0], size + block
        peak = larger(peak, squares_at(before, spread(size), count))
    imbalance[0] = before
    return peak


cdef inline Lanes bound_side(const Scan* scan, const Spans* spans, bint from_right) noexcept nogil:
    """Up to the middle. Blocks widen towards it, since a row there moves the gain less."""
    cdef Py_ssize_t size, count = spans.count
    cdef Lanes imbalance = spread(0), peak = imbalance
    for size in range(1, min(16, count >> 1) + 1):
        imbalance += by_label(scan.by_label, spans, count - size if from_right else size - 1)
        peak = larger(peak, imbalance * imbalance * (scan.reciprocals[size] + scan.reciprocals[count - size]))
    peak = larger(peak, bound_blocks(scan, spans, 16, 64, 8, from_right, &imbalance))
    peak = larger(peak, bound_blocks(scan, spans, 64, 256, 16, from_right, &imbalance))
    peak = larger(peak, bound_blocks(scan, spans, 256, 2048, 32, from_right, &imbalance))
    return larger(peak, bound_blocks(scan, spans, 2048, count, 64, from_right, &imbalance))


cdef inline Lanes peaks_of(
    const Plan* plan, const Scan* scan, const Spans* spans, bint checks_ranks
) noexcept nogil:
    """Unless it checks ranks, a cut between equal values counts too, and the peaks are bounds."""
    if scan.weights == NULL and classifies(plan):  # Gini is twice the squared error, and this rounds up.
        return 2.001 * larger(bound_side(scan, spans, False), bound_side(scan, spans, True))
    if scan.weights == NULL:
        return peaks_of_squares(scan, spans, checks_ranks)
    if classifies(plan):
        return 2.0 * larger(
            peaks_of_side(scan, spans, checks_ranks, True, False),
            peaks_of_side(scan, spans, checks_ranks, True, True),
        )
    return larger(
        peaks_of_side(scan, spans, checks_ranks, False, False),
        peaks_of_side(scan, spans, checks_ranks, False, True),
    )


cdef vectorised scan_columns(
    const Work* work, const Scan* scan, Columns columns, Columns picked, Py_ssize_t min_rows,
    bint checks_ranks, double* peaks,
) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef const Entry* entries = column_of(&work.site.task, 0)
    cdef Py_ssize_t first = picked.first, lane, stride = work.site.task.frame.stride
    cdef int32_t indices[<int>MAX_LANES]
    cdef Spans spans
    cdef Lanes found
    spans.count, spans.min_rows = work.site.task.n_rows, min_rows
    while first < picked.end:
        for lane in range(N_LANES):  # Spare lanes take the last column again.
            indices[lane] = column_at(picked, min(first + lane, picked.end - 1))
            spans.entries[lane] = entries + column_at(columns, indices[lane]) * stride
        found = peaks_of(plan, scan, &spans, True) if checks_ranks else peaks_of(plan, scan, &spans, False)
        for lane in range(N_LANES):
            peaks[indices[lane]] = lane_of(found, lane)
        first += N_LANES


cdef void find_peaks_in_lanes(
    const Work* work, const Scan* scan, Columns columns, Columns picked, Py_ssize_t min_rows,
    bint checks_ranks, double* peaks,
) noexcept nogil:
    """Fill `peaks` at the `picked` indices of `columns`, for one output that is a number or a 0/1 label."""
    scan_columns(work, scan, columns, picked, min_rows, checks_ranks, peaks)
