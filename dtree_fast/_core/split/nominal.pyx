"""CART's split of a nominal column, with the guard against columns of many levels.

The best subset of K levels gains about K times what one fixed split gains by chance, so it would
beat honest columns on noise alone. Under `categorical_split="auto"`, two splits of such a column
compete, each after a charge for the choices that it had: the best subset with the rare levels
pooled into one, and the best subset of all the levels.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from ..criteria.means cimport Deviance
from ..data.node cimport Group, Groups, Item, NodeStats, OutputStats, group_weight
from ..data.params cimport ENTROPY, GINI, LEARN, ONE_VS_REST, RANDOM, TARGET_SUM
from ..data.rows cimport weight_of
from ..data.workspace cimport Workspace
from ..support.memory cimport make_room
from ..tree.layout cimport LEVELS
from .candidates cimport Candidate, measure_gap, propose
from .subsets cimport ANY_SUBSET, DRAWN, ONE_LEVEL, Method, bound_levels, divide_levels

cdef enum:
    RARE_ROWS = 10  # A level with fewer rows at a node is rare there.


cdef inline bint counts_cases(const Workspace* work) noexcept nogil:
    return work.node.counts != NULL and work.params.counts_are_cases


cdef inline double cases_in(const Workspace* work, const Groups* groups, Py_ssize_t group) noexcept nogil:
    return group_weight(groups, group) if counts_cases(work) else groups.groups[group].n_rows


cdef inline bint is_rare(const Workspace* work, const Groups* groups, Py_ssize_t group) noexcept nogil:
    return group < groups.n_known and cases_in(work, groups, group) < <int>RARE_ROWS


cdef double pearson_chance_gain(const Workspace* work) noexcept nogil:
    """From Pearson's residuals, since a deviance understates the noise of rare events and long tails."""
    cdef const NodeStats* node = work.node
    cdef const OutputStats* stats
    cdef double gain = 0, weight, residual, deviation
    cdef Py_ssize_t output, i
    for output in range(work.data.n_outputs):
        stats = &node.outputs[output]
        deviation = (<Deviance>work.params.criterion).deviation(stats.prediction)
        for i in range(node.rows.count if deviation > 0 else 0):
            weight = weight_of(node.weights, node.row_ids[i])
            residual = (stats.targets[node.row_ids[i]] - stats.prediction) / deviation
            gain += weight / node.weight * (1 if counts_cases(work) else weight) * residual * residual / 2
    return gain


cdef double chance_gain(const Workspace* work) noexcept nogil:
    """About what one fixed split gains at this node if it has nothing to do with the target."""
    cdef const NodeStats* node = work.node
    cdef const OutputStats* stats
    cdef double gain = 0, share, row_weight = 1
    cdef Py_ssize_t output, i
    if work.params.statistic == TARGET_SUM:
        return pearson_chance_gain(work)
    for output in range(work.data.n_outputs):
        stats = &node.outputs[output]
        if work.params.formula == ENTROPY:
            gain += stats.n_present > 1  # One bit, whatever the classes' shares.
        elif work.params.formula == GINI:  # Two sides can follow only one contrast of the classes.
            share = stats.class_weights[stats.present[0]] / node.weight
            gain += min(2 * share * (1 - share), stats.cost / node.weight)
        else:
            gain += stats.cost / node.weight
    if node.weights != NULL and not counts_cases(work):  # Heavy rows sway a sum more.
        row_weight = 0
        for i in range(node.rows.count):
            row_weight += node.weights[node.row_ids[i]] * (node.weights[node.row_ids[i]] / node.weight)
    return gain * row_weight


cdef inline double charge_for(Py_ssize_t n_levels, double chance) noexcept nogil:
    """What a subset of so many levels must pay.

    On noise, each level adds 2/π × `chance` to the best gain if levels are well filled, and
    1 × `chance` if each has one row.
    """
    return 1.1 * chance * max(n_levels - 2, 0)


cdef inline Item* copy_items(const Groups* groups, Py_ssize_t at, Item* end) noexcept nogil:
    cdef Py_ssize_t count = groups.starts[at + 1] - groups.starts[at]
    memcpy(end, groups.items + groups.starts[at], count * sizeof(Item))
    return end + count


cdef int pool_rare_levels(
    Workspace* work, const Groups* groups, Py_ssize_t n_common, Groups* pooled
) except -1 nogil:
    """The same rows, with all the rare levels as group 0 and the other groups after it."""
    cdef Py_ssize_t n_outputs = work.data.n_outputs, n_items = groups.starts[n_outputs * groups.count]
    cdef Py_ssize_t count = 1 + n_common + groups.count - groups.n_known, output, group, place
    make_room(&work.scratch.pooled_groups, count, sizeof(Group))
    make_room(&work.scratch.pooled_items, n_items, sizeof(Item))
    make_room(&work.scratch.pooled_starts, n_outputs * count + 1, sizeof(Py_ssize_t))
    cdef Group* merged = work.scratch.pooled_groups
    cdef Py_ssize_t* starts = work.scratch.pooled_starts
    cdef Item* items = work.scratch.pooled_items
    cdef Item* end = items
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


cdef struct Contest:  # Between the two splits of a column of many levels.
    Candidate* best
    uint8_t* sides  # Those of the last split tried.
    double floor
    double bound  # No division gains more.


cdef inline double gain_needed(const Workspace* work, const Contest* contest, double charge) noexcept nogil:
    return max(contest.floor, contest.best.score + 2 * work.node.tolerance) + charge


cdef inline bint may_win(const Workspace* work, const Contest* contest, double charge) noexcept nogil:
    return gain_needed(work, contest, charge) <= contest.bound + work.node.tolerance


cdef int wins(Workspace* work, const Contest* contest, const Groups* groups, double charge) except -1 nogil:
    """Whether these groups' best division leads after its charge. If so, it becomes the best."""
    if not may_win(work, contest, charge):
        return False
    cdef double gain = divide_levels(
        work, groups, contest.best.column, ANY_SUBSET, gain_needed(work, contest, charge), contest.sides
    )
    if gain > -INFINITY:
        contest.best.gain, contest.best.score = gain, gain - charge
    return gain > -INFINITY


cdef int divide_many_levels(
    Workspace* work, const Groups* groups, double floor, uint8_t* sides, Candidate* candidate
) except -1 nogil:
    cdef Contest contest = Contest(candidate, sides + groups.count, floor, bound_levels(work, groups))
    cdef Py_ssize_t group, place = 0, n_common = 0
    if not may_win(work, &contest, 0):
        return 0
    cdef double chance = chance_gain(work), lead_of_right = 0
    cdef Groups pooled
    for group in range(groups.n_known):
        n_common += not is_rare(work, groups, group)
    cdef double charge = charge_for(n_common + 1, chance)
    cdef bint has_others = n_common > 0 or groups.count > groups.n_known
    if n_common < groups.n_known and has_others and may_win(work, &contest, charge):
        pool_rare_levels(work, groups, n_common, &pooled)
        if wins(work, &contest, &pooled, charge):
            for group in range(groups.count):
                place += not is_rare(work, groups, group)
                sides[group] = contest.sides[0 if is_rare(work, groups, group) else place]
    # The unpooled split may set rare levels apart. Without it a full tree could not separate every row.
    if wins(work, &contest, groups, charge_for(groups.n_known, chance)):
        memcpy(sides, contest.sides, groups.count)
    if candidate.gain > -INFINITY and n_common < groups.n_known:
        for group in range(groups.n_known):
            if is_rare(work, groups, group):
                lead_of_right += (2 * sides[group] - 1) * cases_in(work, groups, group)
        candidate.unlisted_child = lead_of_right >= 0
    return 0


cdef int best_subset(
    Workspace* work, const Groups* groups, double floor, Candidate* candidate
) except -1 nogil:
    """Find the best division of the levels. Leaves `candidate` blank if none can reach `floor`."""
    cdef Method method = ONE_LEVEL if work.params.nominal == ONE_VS_REST else ANY_SUBSET
    cdef Py_ssize_t group
    make_room(&work.scratch.level_sides, 2 * groups.count, 1)
    cdef uint8_t* sides = work.scratch.level_sides
    if work.params.numeric == RANDOM:
        method = DRAWN
    if method == ANY_SUBSET and work.params.is_guarded != NULL and work.params.is_guarded[candidate.column]:
        divide_many_levels(work, groups, floor, sides, candidate)
    else:
        candidate.score = candidate.gain = divide_levels(work, groups, candidate.column, method, floor, sides)
    if candidate.gain == -INFINITY:
        return 0
    for group in range(groups.n_known):
        if sides[group] != candidate.unlisted_child or not is_rare(work, groups, group):
            propose(work, candidate, groups.groups[group].row, 0, sides[group])
    if candidate.n_proposals == 0:  # Only missing rows are set apart, but a split lists some level.
        propose(work, candidate, groups.groups[0].row, 0, sides[0])
    if work.params.missing == LEARN and groups.count > groups.n_known:
        candidate.missing_child = sides[groups.n_known]
    candidate.kind = LEVELS
    measure_gap(work, candidate, 1)
    return 0
