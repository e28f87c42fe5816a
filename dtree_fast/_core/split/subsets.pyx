"""CART's best division of a nominal column's levels into two sets."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memchr, memset

from .candidates cimport limits_of
from ..scan.general cimport Gains, Limits, Order, score_cuts
from ..scan.groups cimport group_weight
from ..support.memory cimport reserve
from .child_stats cimport Side, add_group, copied_side, empty_side, side_gauge, side_words, split_gain
from ..data.sorting cimport Keyed, sort_key, sort_keyed
from ..data.state cimport (
    ABSOLUTE_ERROR,
    KEYED,
    LEARN,
    ONE_VS_REST,
    ORDER,
    TALLIES,
    VECTORS,
    Item,
    classifies,
    mixed,
    spend,
)
from ..criteria.accumulators cimport Gauge, prediction_of

cdef enum:
    MAX_ENUMERATED = 13  # Twelve levels and the missing rows.
    MAX_BLOCKS = 36  # Enough sides for that, and for halving 2^31 levels.
    POWER_STEPS = 8
    REFINEMENTS = 3


cdef struct Search:
    Work* work
    Groups groups
    Py_ssize_t count  # The groups that take part.
    Limits limits
    double floor
    double whole
    double gain  # Of the best division so far,
    uint8_t* choices  # which gives each group this side.
    double* keys  # By group: what to order them by,
    double* costs  # and each one's cost alone.
    double* blocks
    int32_t* order
    Py_ssize_t single  # The level set against the rest.


cdef inline double* block_at(const Search* search, Py_ssize_t index) noexcept nogil:
    return search.blocks + index * side_words(search.work)


cdef inline bint improves(Search* search, double gain) noexcept nogil:
    if gain > search.gain + search.work.site.tolerance:
        search.gain = gain
        return True
    return False


cdef int reserve_blocks(Search* search, Py_ssize_t count) except -1 nogil:
    search.blocks = <double*>reserve(
        &search.work.scratch[<int>TALLIES], count * side_words(search.work), sizeof(double)
    )
    return 0


cdef double weigh_levels(Search* search) except? -1 nogil:
    """Find each group's cost and prediction, and return a gain that no division exceeds."""
    cdef const Work* work = search.work
    cdef Py_ssize_t group
    cdef double bound = 0
    cdef Gauge gauge
    cdef Side side
    reserve_blocks(search, 1)
    for group in range(search.count):
        side = empty_side(work, search.blocks)
        add_group(work, &side, &search.groups, group)
        gauge = side_gauge(work, &side, 0)
        search.costs[group] = side.cost
        bound -= side.cost
        # These order as the predictions do, but keep their precision when predictions are close.
        if work.plan.criterion == ABSOLUTE_ERROR:
            search.keys[group] = prediction_of(&gauge, side.tallies)
        elif not classifies(work.plan):
            search.keys[group] = side.tallies.amount / side.tallies.weight
        elif gauge.target.n_present == 2 and gauge.target.present[0] < gauge.target.present[1]:
            search.keys[group] = side.tallies.others / side.tallies.weight
        else:
            search.keys[group] = side.tallies.weight / side.tallies.others
    side = empty_side(work, search.blocks)
    for group in range(search.count):
        add_group(work, &side, &search.groups, group)
    search.whole = side.cost
    return bound + side.cost


cdef int order_by_keys(Search* search) except -1 nogil:
    cdef Py_ssize_t i, count = search.count
    cdef Keyed* keyed = <Keyed*>reserve(&search.work.scratch[<int>KEYED], 2 * count, sizeof(Keyed))
    for i in range(count):
        keyed[i] = Keyed(sort_key(search.keys[i]), i, 0)
    sort_keyed(keyed, keyed + count, count)
    for i in range(count):
        search.order[i] = keyed[i].row
    return 0


cdef double cut_in_order(Search* search) except? -2 nogil:
    """Try each cut through the groups in order of their keys. Returns the best gain without limits."""
    cdef Gains gains
    cdef Py_ssize_t cut = 0, i
    order_by_keys(search)
    score_cuts(search.work, &search.groups, Order(search.order, 0, search.count), search.limits, &gains)
    if improves(search, gains.best):
        while gains.gains[cut] < gains.best - search.work.site.tolerance:
            cut += 1
        for i in range(search.count):
            search.choices[search.order[i]] = i > cut
    return gains.unlimited_best


cdef int enumerate_from(
    Search* search, Py_ssize_t depth, Side left, Side right, uint64_t rights, double cost_to_come
) except -1 nogil:
    """Branch and bound: joining groups never lowers their cost."""
    cdef Work* work = search.work
    cdef double bound = search.whole - left.cost - right.cost - cost_to_come
    cdef Py_ssize_t i, group
    cdef Side grown
    if bound < search.floor - work.site.tolerance or bound <= search.gain:
        return 0
    if depth == search.count:
        if improves(search, split_gain(work, &left, &right, search.limits, search.whole)):
            for i in range(depth):
                search.choices[search.order[i]] = (rights >> i) & 1
        return 0
    group = search.order[depth]
    cost_to_come -= search.costs[group]
    spend(work, 16 * (search.groups.starts[group + 1] - search.groups.starts[group]))
    grown = copied_side(work, left, block_at(search, depth + 1))
    add_group(work, &grown, &search.groups, group)
    enumerate_from(search, depth + 1, grown, right, rights, cost_to_come)
    if depth:
        grown = copied_side(work, right, block_at(search, depth + 1))
        add_group(work, &grown, &search.groups, group)
        enumerate_from(search, depth + 1, left, grown, rights | (<uint64_t>1 << depth), cost_to_come)
    return 0


cdef int enumerate_subsets(Search* search) except -1 nogil:
    cdef Py_ssize_t group
    cdef double cost_to_come = 0
    for group in range(search.count):  # Large groups first, so that the bound bites early.
        search.keys[group] = -group_weight(&search.groups, group)
        cost_to_come += search.costs[group]
    order_by_keys(search)
    reserve_blocks(search, search.count + 1)
    cdef Side nothing = empty_side(search.work, search.blocks)
    return enumerate_from(search, 0, nothing, nothing, 0, cost_to_come)


cdef inline double coordinate(const Work* work, const Item* item, Py_ssize_t* axis) noexcept nogil:
    """An item as a weighted point: by class, or by output at its residual or its rank."""
    if classifies(work.plan):
        axis[0] += <Py_ssize_t>item.amount
        return item.weight
    return item.amount * item.weight if work.plan.criterion == ABSOLUTE_ERROR else item.amount


cdef void project(Search* search, double* direction) noexcept nogil:
    """Replace the keys by the groups' positions along the direction that the keys point in."""
    cdef const Work* work = search.work
    cdef const Groups* groups = &search.groups
    cdef Py_ssize_t n_axes = work.plan.slot_starts[work.plan.n_outputs], group, output, at, axis
    cdef double mean = 0, total = 0, length = 0, position, size
    cdef const Py_ssize_t* starts
    cdef double* weights = search.costs  # The costs are not needed again.
    for group in range(search.count):
        weights[group] = group_weight(groups, group)
        mean += weights[group] * search.keys[group]
        total += weights[group]
    memset(direction, 0, n_axes * sizeof(double))
    for output in range(work.plan.n_outputs):
        starts = groups.starts + output * groups.count
        for group in range(search.count):
            for at in range(starts[group], starts[group + 1]):
                axis = work.plan.slot_starts[output]
                size = coordinate(work, &groups.items[at], &axis)
                direction[axis] += size * (search.keys[group] - mean / total)
    for axis in range(n_axes):
        length = max(length, abs(direction[axis]))
    for group in range(search.count):
        position = 0
        for output in range(work.plan.n_outputs):
            starts = groups.starts + output * groups.count
            for at in range(starts[group], starts[group + 1]):
                axis = work.plan.slot_starts[output]
                size = coordinate(work, &groups.items[at], &axis)
                position += size * direction[axis]
        search.keys[group] = position / length / weights[group] if length > 0 else 0.0


cdef int approximate_subsets(Search* search, double* direction) except -1 nogil:
    """Cut along the levels' first principal component, then between the sides' centres."""
    cdef Py_ssize_t group, _
    cdef double before
    for group in range(search.count):
        search.keys[group] = sqrt(mixed(0, group) >> 40)
    for _ in range(POWER_STEPS):
        project(search, direction)
    cut_in_order(search)
    for _ in range(REFINEMENTS):
        before = search.gain
        if before == -INFINITY:
            break
        for group in range(search.count):
            search.keys[group] = search.choices[group]
        project(search, direction)
        cut_in_order(search)
        if search.gain == before:
            break
    return 0


cdef int leave_one_out(
    Search* search, Side rest, Side beside, Py_ssize_t first, Py_ssize_t end, Py_ssize_t depth
) except -1 nogil:
    """Set each level in a range against `rest` and the range's other levels, by halving."""
    cdef Py_ssize_t group, half, middle = (first + end) // 2
    cdef Side side
    cdef double bound = search.whole - rest.cost - beside.cost
    for group in range(first, end):  # Joining groups never lowers their cost.
        bound -= search.costs[group]
    if bound < max(search.floor, search.gain) - search.work.site.tolerance:
        return 0
    if end - first == 1:
        side = copied_side(search.work, beside, block_at(search, depth))
        add_group(search.work, &side, &search.groups, first)
        if improves(search, split_gain(search.work, &side, &rest, search.limits, search.whole)):
            search.single = first
        return spend(search.work, 64 + side_words(search.work))
    for half in range(2):
        side = copied_side(search.work, rest, block_at(search, depth))
        for group in range(first if half else middle, middle if half else end):
            add_group(search.work, &side, &search.groups, group)
        leave_one_out(
            search, side, beside, middle if half else first, end if half else middle, depth + 1
        )
    return 0


cdef int best_single_level(Search* search) except -1 nogil:
    cdef Py_ssize_t n_known = search.groups.n_known
    cdef double missing_with_rest
    reserve_blocks(search, MAX_BLOCKS)
    cdef Side nothing = empty_side(search.work, block_at(search, 0))
    cdef Side missing = empty_side(search.work, block_at(search, 1))
    leave_one_out(search, nothing, nothing, 0, search.count, 2)
    missing_with_rest = search.gain
    if search.count > n_known:
        add_group(search.work, &missing, &search.groups, n_known)
        leave_one_out(search, nothing, missing, 0, n_known, 2)
    memset(search.choices, 1, search.count)
    search.choices[search.single] = 0
    if search.gain > missing_with_rest and search.count > n_known:
        search.choices[n_known] = 0
    return 0


cdef int draw_subset(Search* search, int32_t column) except -1 nogil:
    cdef const Work* work = search.work
    cdef uint64_t seed = mixed(~work.site.task.seed, column)
    cdef Py_ssize_t group, single = seed % search.count
    cdef Py_ssize_t other = (single + 1 + (seed >> 32) % (search.count - 1)) % search.count
    cdef Side sides[2]
    reserve_blocks(search, 2)
    sides[0], sides[1] = empty_side(work, block_at(search, 0)), empty_side(work, block_at(search, 1))
    for group in range(search.count):
        search.choices[group] = group != single and (
            group == other or work.plan.nominal == ONE_VS_REST or mixed(seed, group) & 1
        )
        add_group(work, &sides[search.choices[group]], &search.groups, group)
    search.gain = split_gain(work, &sides[0], &sides[1], search.limits, search.whole)
    return 0


cdef double divide_levels(
    Work* work, const Groups* groups, int32_t column, Method method, double floor, uint8_t* choices
) except? -2 nogil:
    """Give each group its side in `choices` and return the gain, or -inf if it is below `floor`."""
    cdef Search search
    cdef Py_ssize_t group, n_known = groups.n_known
    cdef Py_ssize_t count = groups.count if work.plan.missing == LEARN else n_known
    if count < 2:
        return -INFINITY
    search.work, search.groups, search.count, search.limits = work, groups[0], count, limits_of(work, column)
    search.floor, search.gain, search.single, search.choices = floor, -INFINITY, 0, choices
    search.order = <int32_t*>reserve(&work.scratch[<int>ORDER], count, sizeof(int32_t))
    search.keys = <double*>reserve(
        &work.scratch[<int>VECTORS], 2 * count + work.plan.slot_starts[work.plan.n_outputs],
        sizeof(double),
    )
    search.costs = search.keys + count
    if weigh_levels(&search) < floor - work.site.tolerance:
        return -INFINITY
    cdef bint order_is_exact = work.plan.n_outputs == 1 and work.plan.criterion != ABSOLUTE_ERROR and (
        not classifies(work.plan) or work.site.targets.n_present == 2
    )
    cdef double unlimited, in_order
    cdef bint flips = False
    if method == DRAWN:
        draw_subset(&search, column)
    elif method == ONE_LEVEL:
        best_single_level(&search)
    else:
        unlimited = cut_in_order(&search)
        in_order = search.gain
        # Once a limit forbids the best cut, the best allowed subset need not be in order.
        if count > 2 and not (order_is_exact and (unlimited <= search.gain or unlimited < floor)):
            if n_known < MAX_ENUMERATED:
                enumerate_subsets(&search)
            elif not order_is_exact:
                approximate_subsets(&search, search.costs + count)
        # The lower prediction goes left. Where there is none, the sides came from rounded sums,
        # which depend on the order of the rows, so the first level goes left instead.
        if search.gain > -INFINITY and not (order_is_exact and search.gain == in_order > work.site.tolerance):
            flips = choices[0]
    if search.gain == -INFINITY or search.gain < floor:
        return -INFINITY
    if memchr(choices, 0, n_known) == NULL:  # Missing rows on their own go right.
        flips = True
    for group in range(count):
        choices[group] ^= flips
    return search.gain
