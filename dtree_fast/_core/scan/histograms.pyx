"""CART's best threshold in the coded columns, from a sum for each value. No value is merged with another.

A sheet holds the sums of a tile of columns. Each value has a slot for each of the node's classes,
heaviest first, or in regression one for weight and one for weighted residual.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from ..split.candidates cimport blank_candidate, gap_share, nominate, rows_needed
from ..criteria.impurity cimport least_reaching
from ..support.lanes cimport (
    MAX_LANES,
    N_LANES,
    Lanes,
    add_pair,
    either,
    from_array,
    if_above,
    lane_of,
    larger,
    largest,
    spread,
    unless_above,
    vectorised,
)
from ..support.memory cimport prefetch, reserve_aligned
from ..data.state cimport (
    CODES_PADDING,
    ENTROPY,
    GAINS,
    GINI,
    MAX_CODES,
    SQUARED_ERROR,
    SUMS,
    Candidate,
    Criterion,
    Plan,
    Site,
    Target,
    View,
    classifies,
    codes_of,
    spend,
    weight_of,
)

cdef enum:
    SHEET_SUMS = 4096  # So many fit in the first-level cache.
    MIN_TILE = 32
    ROWS_AHEAD = 8

# A gap's share of a column's values, in steps so fine that unequal shares stay unequal.
cdef uint16_t SHARES[<int>MAX_CODES + 1][<int>MAX_CODES]
cdef int n_values, gap
for n_values in range(1, MAX_CODES + 1):
    for gap in range(n_values):
        SHARES[n_values][gap] = gap * MAX_CODES * MAX_CODES // n_values


cdef struct Sheet:  # By value, slot and column. In regression by value, column and slot.
    double* sums
    Py_ssize_t first  # Among the coded columns.
    Py_ssize_t n_columns
    Py_ssize_t width  # The columns, rounded up to whole vectors.
    Py_ssize_t n_slots


cdef struct Cut:  # After one value, in each lane's column. Both are 0 where there is no cut.
    Lanes gain
    Lanes key  # The gap × MAX_CODES, plus MAX_CODES - 1 less the value's code. The larger wins a tie.


cdef struct Rows:  # Copies, which a store of a byte cannot be taken to change.
    const uint32_t* rows
    Py_ssize_t count
    const uint32_t* origins
    const uint8_t* codes
    Py_ssize_t codes_per_row


cdef inline Rows rows_of(const Work* work, Sheet sheet) noexcept nogil:
    cdef const Site* site = work.site
    return Rows(
        site.rows, site.task.n_rows, site.task.frame.origins, work.plan.codes + sheet.first,
        work.plan.codes_per_row,
    )


cdef inline const uint8_t* codes_at(Rows node, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t row = node.rows[i]
    return node.codes + (<Py_ssize_t>node.origins[row] if node.origins != NULL else row) * node.codes_per_row


cdef inline void add_rows(const Work* work, Sheet sheet, bint has_classes) noexcept nogil:
    cdef Rows node = rows_of(work, sheet)
    cdef Target target = work.site.targets[0]
    cdef const double* weights = work.site.weights
    cdef Py_ssize_t i, column, step = sheet.n_slots * sheet.width
    cdef const uint8_t* codes
    cdef double* sums  # It moves from column to column, which saves a third of the instructions.
    cdef double weight, amount
    for i in range(node.count):
        if i + ROWS_AHEAD < node.count:
            prefetch(codes_at(node, i + ROWS_AHEAD))
        codes, weight = codes_at(node, i), weight_of(weights, node.rows[i])
        if has_classes:
            sums = sheet.sums + target.places[target.labels[node.rows[i]]] * sheet.width
            for column in range(sheet.n_columns):
                sums[codes[column] * step] += weight
                sums += 1
        else:
            sums, amount = sheet.sums, weight * target.residuals[node.rows[i]]
            for column in range(sheet.n_columns):
                add_pair(sums + codes[column] * step, weight, amount)
                sums += 2


cdef inline void count_ones(const Work* work, Sheet sheet, uint8_t* ones) noexcept nogil:
    """The same for unweighted classes in columns of two values. Codes add up 32 at a time, in bytes."""
    cdef Rows node = rows_of(work, sheet)
    cdef Target target = work.site.targets[0]
    cdef Py_ssize_t i, start, column, slot, width = (sheet.n_columns + CODES_PADDING - 1) & -CODES_PADDING
    cdef double* of_ones = sheet.sums + sheet.n_slots * sheet.width
    cdef const uint8_t* codes
    cdef uint8_t* counts
    for start in range(0, node.count, 255):
        memset(ones, 0, sheet.n_slots * width)
        for i in range(start, min(start + 255, node.count)):
            if i + ROWS_AHEAD < node.count:
                prefetch(codes_at(node, i + ROWS_AHEAD))
            codes, counts = codes_at(node, i), ones + target.places[target.labels[node.rows[i]]] * width
            for column in range(width):
                counts[column] += codes[column]
        for slot in range(sheet.n_slots):
            for column in range(sheet.n_columns):
                of_ones[slot * sheet.width + column] += ones[slot * width + column]
    for slot in range(sheet.n_slots):
        for i in range(slot * sheet.width, (slot + 1) * sheet.width):
            sheet.sums[i] = target.class_rows[target.present[slot]] - of_ones[i]


cdef inline Lanes sum_at(
    Criterion criterion, const double* sums, Py_ssize_t width, Py_ssize_t slot
) noexcept nogil:
    """One slot of a vector of columns, from where their sums of one value start."""
    cdef double found[<int>MAX_LANES]
    cdef int lane
    if criterion != SQUARED_ERROR:
        return (<const Lanes*>(sums + slot * width))[0]
    for lane in range(N_LANES):
        found[lane] = sums[2 * lane + slot]
    return from_array(found)


cdef inline Lanes looked_up(const double* table, Lanes counts) noexcept nogil:
    cdef double found[<int>MAX_LANES]
    cdef int lane
    for lane in range(N_LANES):
        found[lane] = table[<Py_ssize_t>lane_of(counts, lane)]
    return from_array(found)


cdef inline Lanes entropy_of(const double* n_log_n, const Lanes* side, Py_ssize_t n_slots) noexcept nogil:
    cdef Lanes heaviest = side[0], terms = spread(0)
    cdef Py_ssize_t slot
    for slot in range(1, n_slots):
        heaviest -= side[slot]
        terms += looked_up(n_log_n, side[slot])
    return looked_up(n_log_n, side[0]) - looked_up(n_log_n, heaviest) - terms


cdef inline Lanes gain_between(
    const Work* work, Criterion criterion, const Lanes* left, const Lanes* right, Py_ssize_t n_slots
) noexcept nogil:
    """Slot 0 now holds each side's whole weight. Gini is the squared error of every class's share."""
    if criterion == ENTROPY:
        return larger(spread(0), work.site.cost - (
            entropy_of(work.plan.n_log_n, left, n_slots) + entropy_of(work.plan.n_log_n, right, n_slots)
        ))
    cdef Lanes product = left[0] * right[0], inverse = spread(1) / product
    cdef Lanes scale = product * (1 / work.site.weight)
    cdef Lanes gain = spread(0), of_heaviest = spread(0), difference
    cdef Py_ssize_t slot
    for slot in range(1, n_slots):
        difference = (left[slot] * right[0] - right[slot] * left[0]) * inverse
        gain += difference * scale * difference
        of_heaviest += difference
    return gain + of_heaviest * scale * of_heaviest if criterion == GINI else gain


cdef inline Lanes weight_at(
    Criterion criterion, const double* sums, Py_ssize_t width, Py_ssize_t n_slots
) noexcept nogil:
    cdef Lanes weight = sum_at(criterion, sums, width, 0)
    cdef Py_ssize_t slot
    for slot in range(1, 1 if criterion == SQUARED_ERROR else n_slots):
        weight += sum_at(criterion, sums, width, slot)
    return weight


cdef struct Search:
    const Work* work
    Py_ssize_t first  # Columns, of the whole plan.
    Py_ssize_t end
    Py_ssize_t n_slots
    double least  # The weight that a side must have.
    double* sheet
    Lanes* sides  # For each value, the sums above it. Then those below the current cut.
    uint8_t* ones
    Cut* cuts  # For each vector of columns, one for each value.
    double top
    int64_t priority  # Of the winner. It is positive if there is one.
    Py_ssize_t winner
    Py_ssize_t key


cdef inline Lanes score_vector(
    const Search* search, Criterion criterion, const double* sums, Py_ssize_t width, Py_ssize_t n_slots,
    Py_ssize_t n_values,
) noexcept nogil:
    """Fill in the cuts of one vector of a sheet's columns, and return their peaks."""
    cdef Lanes zero = spread(0), least = spread(search.least), peak = zero, weight, key, gain
    cdef Lanes code = spread(<double>n_values), next_code = zero  # The next that some row holds.
    cdef Lanes pair[2]  # Two slots can stay in registers.
    cdef Lanes* side = &pair[0] if n_slots == 2 else search.sides + n_values * n_slots
    cdef Lanes* rights = search.sides
    cdef Cut* cuts = search.cuts
    cdef const double* bins
    cdef Py_ssize_t value, slot
    for slot in range(n_slots):
        side[slot] = zero
    for value in reversed(range(n_values)):
        bins, code = sums + value * n_slots * width, code - 1
        weight = weight_at(criterion, bins, width, n_slots)
        key = (next_code - code) * <double>MAX_CODES + (<double>(MAX_CODES - 1) - code)
        cuts[value].key = if_above(next_code, zero, if_above(weight, zero, key))
        next_code = either(weight, zero, code, next_code)
        for slot in range(n_slots):
            rights[value * n_slots + slot] = side[slot]
            side[slot] += sum_at(criterion, bins, width, slot) if slot else weight
    for slot in range(n_slots):
        side[slot] = zero
    for value in range(n_values - 1):
        bins = sums + value * n_slots * width
        side[0] += weight_at(criterion, bins, width, n_slots)
        for slot in range(1, n_slots):
            side[slot] += sum_at(criterion, bins, width, slot)
        key, gain = unless_above(least, side[0], unless_above(least, rights[0], cuts[value].key)), zero
        if criterion != ENTROPY or largest(key) > 0:
            gain = if_above(key, zero, gain_between(search.work, criterion, side, rights, n_slots))
        cuts[value].gain, cuts[value].key, peak = gain, key, larger(peak, gain)
        rights += n_slots
    return peak


cdef vectorised score_tile(Search* search, Py_ssize_t first, Py_ssize_t n_columns) noexcept nogil:
    cdef const Work* work = search.work
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t width = (n_columns + N_LANES - 1) & -N_LANES, n_slots = search.n_slots, at = 0, n_values
    cdef Sheet sheet = Sheet(search.sheet, first - plan.n_sorted, n_columns, width, n_slots)
    cdef Lanes peak = spread(search.top), found
    memset(sheet.sums, 0, plan.n_distinct[first] * n_slots * width * sizeof(double))
    if not classifies(plan):
        add_rows(work, sheet, False)
    elif plan.n_distinct[first] == 2 and work.site.weights == NULL:
        count_ones(work, sheet, search.ones)
    else:
        add_rows(work, sheet, True)
    while at < n_columns:
        n_values = plan.n_distinct[first + at]
        # Constant arguments give the common cases loops of their own.
        if plan.criterion == SQUARED_ERROR:
            found = score_vector(search, SQUARED_ERROR, sheet.sums + 2 * at, width, 2, n_values)
        elif plan.criterion == ENTROPY:
            found = score_vector(search, ENTROPY, sheet.sums + at, width, n_slots, n_values)
        elif n_slots == 2:
            found = score_vector(search, GINI, sheet.sums + at, width, 2, n_values)
        else:
            found = score_vector(search, GINI, sheet.sums + at, width, n_slots, n_values)
        peak = larger(peak, found)
        search.cuts += n_values
        at += N_LANES
    search.top = largest(peak)


cdef inline void offer(Search* search, Py_ssize_t column, uint32_t key) noexcept nogil:
    """A tie goes to the widest gap, as a share of the column's values, and then to the first column."""
    cdef const Plan* plan = search.work.plan
    cdef int64_t priority = (
        <int64_t>SHARES[plan.n_distinct[column]][key // MAX_CODES] << 32
    ) - plan.features[column]
    cdef Py_ssize_t wins = -<Py_ssize_t>(priority > search.priority)  # No branch could predict it.
    search.winner ^= (search.winner ^ column) & wins
    search.key ^= (search.key ^ key) & wins
    search.priority = max(search.priority, priority)


cdef vectorised offer_ties(Search* result, const Cut* cuts) noexcept nogil:
    cdef Search search = result[0]
    cdef const uint32_t* n_distinct = search.work.plan.n_distinct
    cdef Lanes floor = spread(search.top - search.work.site.tolerance), keys
    cdef Py_ssize_t first = search.first, value, lane
    while first < search.end:
        keys = spread(0)
        for value in range(n_distinct[first] - 1):
            keys = larger(keys, unless_above(floor, cuts[value].gain, cuts[value].key))
        for lane in range(N_LANES):
            offer(&search, min(first + lane, search.end - 1), <int32_t>lane_of(keys, lane))
        cuts += n_distinct[first]
        first += N_LANES
    result.priority, result.winner, result.key = search.priority, search.winner, search.key


cdef inline void offer_pair(Search* result) noexcept nogil:
    """Every column that tells two rows apart has the same gain."""
    cdef Search search = result[0]
    cdef const Plan* plan = search.work.plan
    cdef const Site* site = search.work.site
    cdef const uint8_t* one = codes_of(plan, site.task.frame, site.rows[0])
    cdef const uint8_t* other = codes_of(plan, site.task.frame, site.rows[1])
    cdef Py_ssize_t at
    cdef int32_t low, high
    for at in range(search.first - plan.n_sorted, search.end - plan.n_sorted):
        low, high = min(one[at], other[at]), max(one[at], other[at])
        offer(&search, at + plan.n_sorted, (high - low) * MAX_CODES + MAX_CODES - 1 - low)
    result.priority, result.winner, result.key = search.priority, search.winner, search.key
    result.top = site.cost


cdef int32_t row_with(const Work* work, Py_ssize_t column, Py_ssize_t code) noexcept nogil:
    cdef const Site* site = work.site
    cdef Py_ssize_t i = 0
    while codes_of(work.plan, site.task.frame, site.rows[i])[column - work.plan.n_sorted] != code:
        i += 1
    return site.rows[i]


cdef int score_tiles(Work* work, Search* search) except -1 nogil:
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t first = search.first, n_values = plan.n_distinct[first], n_columns
    cdef Py_ssize_t n_slots = work.site.targets.n_present if classifies(plan) else 2
    cdef Py_ssize_t tile = max(SHEET_SUMS // (n_values * n_slots) & -MIN_TILE, <Py_ssize_t>MIN_TILE)
    cdef Cut* cuts = <Cut*>reserve_aligned(
        &work.scratch[<int>GAINS], 2 * n_values * (search.end - first + MAX_LANES)
    )
    search.sheet = reserve_aligned(
        &work.scratch[<int>SUMS], n_slots * (n_values * tile + (n_values + 1) * MAX_LANES + tile // 8)
    )
    search.sides = <Lanes*>(search.sheet + n_slots * n_values * tile)
    search.ones = <uint8_t*>(<double*>search.sides + n_slots * (n_values + 1) * MAX_LANES)
    search.n_slots, search.cuts, search.least = n_slots, cuts, least_reaching(plan.min_leaf_weight)
    if work.site.weights == NULL:
        search.least = rows_needed(work, plan.min_leaf_weight)
    while first < search.end:
        n_columns = min(tile, search.end - first)
        score_tile(search, first, n_columns)
        spend(work, (work.site.task.n_rows + n_values * n_slots) * n_columns)
        first += n_columns
    offer_ties(search, cuts)
    return 0


cdef int search_coded(Work* work, Columns columns) except -1 nogil:
    """Nominate the best cut of a range of coded columns."""
    cdef Search search = Search(work, columns.first, columns.end, 0, 0, NULL, NULL, NULL, NULL, 0, 0, 0, 0)
    if work.site.task.n_rows == 2 and work.plan.min_leaf_rows == 1 and work.plan.min_leaf_weight == 0:
        offer_pair(&search)
    else:
        score_tiles(work, &search)
    if search.priority == 0:
        return 0
    cdef View view = View(NULL, 0, 0, 0, search.winner, 0)
    cdef Candidate candidate = blank_candidate(work, &view)
    cdef Py_ssize_t gap = search.key // MAX_CODES, low = MAX_CODES - 1 - search.key % MAX_CODES
    candidate.gain, candidate.gap, candidate.low_rank = search.top, gap_share(work, view.column, gap), low
    candidate.low_row = row_with(work, view.column, low)
    candidate.high_row = row_with(work, view.column, low + gap)
    return nominate(work, &candidate)
