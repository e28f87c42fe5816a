"""CART's split of a nominal column, with the guard against columns of many levels.

The best subset of K levels gains about K times what one fixed split gains by chance, so it would
beat honest columns on noise alone. Under `categorical_split="auto"`, three splits of such a column
compete, each after a charge for the choices that it had: the best subset with the rare levels
pooled into one, the best subset of all the levels, and the best single level.
"""

from libc.math cimport INFINITY, rint
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from .candidates cimport gap_share, propose
from ..scan.groups cimport group_view, group_weight
from ..tree.layout cimport LEVELS
from ..support.memory cimport reserve
from ..data.state cimport (
    AUTO,
    CHOICES,
    ENTROPY,
    GINI,
    LEARN,
    ONE_VS_REST,
    POOLED,
    RANDOM,
    Group,
    Groups,
    Item,
    Plan,
    Site,
    Target,
)
from .subsets cimport ANY_SUBSET, DRAWN, ONE_LEVEL, Method, divide_levels

cdef enum:
    # The best subset of this many levels gains about as much by chance as the best threshold.
    FEW_LEVELS = 12
    RARE_ROWS = 10  # A level with fewer rows at a node is rare there.


cdef inline double cases_in(const Work* work, const Groups* groups, Py_ssize_t group) noexcept nogil:
    if work.plan.copy_weight:
        return rint(group_weight(groups, group) / work.plan.copy_weight)
    return groups.groups[group].n_rows


cdef inline bint is_rare(const Work* work, const Groups* groups, Py_ssize_t group) noexcept nogil:
    return group < groups.n_known and cases_in(work, groups, group) < <int>RARE_ROWS


cdef double chance_gain(const Work* work) noexcept nogil:
    """About what one fixed split gains at this node if it has nothing to do with the target."""
    cdef const Site* site = work.site
    cdef const Target* target
    cdef double gain = 0, share, row_weight = 1
    cdef Py_ssize_t output, i
    for output in range(work.plan.n_outputs):
        target = &site.targets[output]
        if work.plan.criterion == ENTROPY:
            gain += target.n_present > 1  # One bit, whatever the classes' shares.
        elif work.plan.criterion == GINI:  # Two sides can follow only one contrast of the classes.
            share = target.class_weights[target.present[0]] / site.weight
            gain += min(2 * share * (1 - share), target.cost / site.weight)
        else:
            gain += target.cost / site.weight
    if work.plan.copy_weight:
        row_weight = work.plan.copy_weight
    elif site.weights != NULL:  # Heavy rows sway a sum more, so they count more in the mean weight.
        row_weight = 0
        for i in range(site.task.n_rows):
            row_weight += site.weights[site.rows[i]] * (site.weights[site.rows[i]] / site.weight)
    return gain * row_weight


cdef inline double charge_for(Py_ssize_t n_levels, double chance) noexcept nogil:
    """Noise gains 2/π chances a level if levels are well filled, and 1 if each has one row."""
    return 1.1 * chance * max(n_levels - 2, 0)


cdef inline Item* copy_items(const Groups* groups, Py_ssize_t at, Item* end) noexcept nogil:
    cdef Py_ssize_t count = groups.starts[at + 1] - groups.starts[at]
    memcpy(end, groups.items + groups.starts[at], count * sizeof(Item))
    return end + count


cdef int pool_rare_levels(
    Work* work, const Groups* groups, Py_ssize_t n_common, Groups* pooled
) except -1 nogil:
    """The same rows, with all the rare levels as group 0 and the other groups after it."""
    cdef Py_ssize_t n_outputs = work.plan.n_outputs, n_items = groups.starts[n_outputs * groups.count]
    cdef Py_ssize_t count = 1 + n_common + groups.count - groups.n_known, output, group, place
    cdef Py_ssize_t* starts = <Py_ssize_t*>reserve(
        &work.scratch[<int>POOLED], n_outputs * count + 1 + 2 * (n_items + count), sizeof(Py_ssize_t)
    )
    cdef Item* items = <Item*>(starts + n_outputs * count + 1)
    cdef Item* end = items
    cdef Group* merged = <Group*>(items + n_items)
    for output in range(n_outputs):
        starts[output * count], merged[0], place = end - items, Group(0, 0, 0), 1
        for group in range(groups.n_known):
            if is_rare(work, groups, group):
                merged[0].n_rows += groups.groups[group].n_rows
                end = copy_items(groups, output * groups.count + group, end)
        for group in range(groups.count):
            if not is_rare(work, groups, group):
                starts[output * count + place], merged[place] = end - items, groups.groups[group]
                end = copy_items(groups, output * groups.count + group, end)
                place += 1
    starts[n_outputs * count] = end - items
    pooled[0] = Groups(merged, count, 1 + n_common, items, starts)
    return 0


cdef int improves(
    Work* work, const Groups* groups, Method method, double charge, double floor, uint8_t* sides,
    Candidate* best,
) except -1 nogil:
    """Whether this method's division, left in `sides`, is now the column's best."""
    floor = max(floor, best.gain + 2 * work.site.tolerance) + charge
    if floor > work.site.cost + work.site.tolerance:
        return False
    cdef double gain = divide_levels(work, groups, best.column, method, floor, sides)
    if gain > -INFINITY:
        best.gain, best.charge = gain - charge, charge
    return gain > -INFINITY


cdef int divide_many_levels(
    Work* work, const Groups* groups, double floor, uint8_t* sides, Candidate* candidate
) except -1 nogil:
    cdef Py_ssize_t group, place = 0, n_common = 0
    cdef uint8_t* trial = sides + groups.count
    cdef double chance = chance_gain(work), lead_of_right = 0
    cdef Groups pooled
    for group in range(groups.n_known):
        n_common += not is_rare(work, groups, group)
    if n_common < groups.n_known:
        pool_rare_levels(work, groups, n_common, &pooled)
        if improves(work, &pooled, ANY_SUBSET, charge_for(n_common + 1, chance), floor, trial, candidate):
            for group in range(groups.count):
                place += not is_rare(work, groups, group)
                sides[group] = trial[0 if is_rare(work, groups, group) else place]
    # These two may set rare levels apart. Without them a full tree could not separate every row.
    if improves(work, groups, ANY_SUBSET, charge_for(groups.n_known, chance), floor, trial, candidate):
        memcpy(sides, trial, groups.count)
    if improves(work, groups, ONE_LEVEL, 0, floor, trial, candidate):
        memcpy(sides, trial, groups.count)
    if candidate.gain > -INFINITY and n_common < groups.n_known:
        for group in range(groups.n_known):
            if is_rare(work, groups, group):
                lead_of_right += (2 * sides[group] - 1) * cases_in(work, groups, group)
        candidate.unlisted_child = lead_of_right >= 0
    return 0


cdef int best_subset(Work* work, View* view, double floor, Candidate* candidate) except -1 nogil:
    """Leaves `candidate` blank if no division can reach `floor`."""
    cdef const Plan* plan = work.plan
    cdef Method method = ONE_LEVEL if plan.nominal == ONE_VS_REST else ANY_SUBSET
    cdef Groups groups
    cdef Py_ssize_t group
    group_view(work, view, &groups)
    cdef uint8_t* sides = <uint8_t*>reserve(&work.scratch[<int>CHOICES], 2 * groups.count, 1)
    if plan.numeric == RANDOM:
        candidate.gain = divide_levels(work, &groups, view.column, DRAWN, floor, sides)
    elif plan.nominal == AUTO and plan.n_distinct[view.column] > FEW_LEVELS:
        divide_many_levels(work, &groups, floor, sides, candidate)
    else:
        candidate.gain = divide_levels(work, &groups, view.column, method, floor, sides)
    if candidate.gain == -INFINITY:
        return 0
    for group in range(groups.n_known):
        if sides[group] != candidate.unlisted_child or not is_rare(work, &groups, group):
            propose(work, candidate, groups.groups[group].row, 0, sides[group])
    if candidate.n_proposals == 0:  # Only missing rows are set apart, but a split lists some level.
        propose(work, candidate, groups.groups[0].row, 0, sides[0])
    if plan.missing == LEARN and groups.count > groups.n_known:
        candidate.missing_child = sides[groups.n_known]
    candidate.kind, candidate.gap = LEVELS, gap_share(work, view.column, 1)
    return 0
