"""CART's best threshold in an ordered column, and the side for missing rows."""

from libc.math cimport INFINITY

from .candidates cimport gap_share, limits_of
from ..scan.general cimport gap_between, group_at, no_cut, offer, score_cuts
from ..scan.groups cimport group_view
from ..data.state cimport LEARN, PRESENCE, rank_of


cdef void describe_cut(
    const Work* work, const View* view, const Cut* cut, Candidate* candidate
) noexcept nogil:
    """Write down a cut that `locate_cut` found."""
    cdef Py_ssize_t left = cut.place, n_known = view.n_stored - view.n_missing
    if view.n_missing and work.plan.missing == LEARN:
        candidate.missing_child = 1
        if left > view.n_stored + view.n_missing:
            candidate.missing_child, left = 0, left - view.n_stored - view.n_missing
        left = min(left, n_known)
    candidate.gain, candidate.gap = cut.gain, gap_share(work, view.column, cut.gap)
    candidate.low_rank = rank_of(view.entries[left - 1])
    candidate.low_row = view.entries[left - 1].row
    candidate.high_row = <int>view.entries[left].row if left < n_known else PRESENCE


cdef void describe_group_cut(
    const Groups* groups, Py_ssize_t last_left, Candidate* candidate
) noexcept nogil:
    candidate.low_rank = groups.groups[last_left].rank
    candidate.low_row = groups.groups[last_left].row
    candidate.high_row = PRESENCE
    if last_left + 1 < groups.n_known:
        candidate.high_row = groups.groups[last_left + 1].row


cdef void offer_gains(
    const Groups* groups, Order order, const Gains* gains, Py_ssize_t first_place, Cut* cut
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(order.count - 1):
        if gains.gains[i] >= cut.floor and gains.gains[i] > -INFINITY:
            offer(cut, gains.gains[i], first_place + i, gap_between(
                groups.groups[group_at(groups, order, i)].rank,
                groups.groups[group_at(groups, order, i + 1)].rank,
            ))


cdef int best_threshold(Work* work, View* view, Candidate* candidate) except -1 nogil:
    cdef Groups groups
    cdef Gains gains
    cdef Limits limits = limits_of(work, view.column)
    cdef double tolerance = work.site.tolerance
    cdef Cut cut = no_cut(-INFINITY, tolerance, work.plan.ranks_break_ties)
    cdef Py_ssize_t place, missing_left
    group_view(work, view, &groups)
    cdef bint learns = work.plan.missing == LEARN and groups.n_known < groups.count
    cdef Order order = Order(NULL, 0, groups.count if learns else groups.n_known)
    if order.count < 2:
        return 0
    for missing_left in range(1 + learns):
        order.first = missing_left * groups.n_known
        score_cuts(work, &groups, order, limits, &gains)
        if missing_left:  # Missing rows alone can only go right, so this cut must not set the floor.
            gains.best = (<double*>gains.gains)[0] = -INFINITY
            for place in range(1, order.count - 1):
                gains.best = max(gains.best, gains.gains[place])
        cut.floor = gains.best - tolerance
        offer_gains(&groups, order, &gains, missing_left * groups.count, &cut)
        place = cut.place - missing_left * groups.count
        if place < 0:
            continue
        describe_group_cut(&groups, place - missing_left, candidate)
        candidate.gain, candidate.gap = cut.gain, gap_share(work, view.column, cut.gap)
        if learns:
            candidate.missing_child = 1 - missing_left
        if gains.predictions != NULL:
            candidate.middle = gains.predictions[2 * place] / 2 + gains.predictions[2 * place + 1] / 2
    return 0
