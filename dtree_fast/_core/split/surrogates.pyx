"""Breiman's surrogates: splits of other columns that send rows the way the primary split does.

A surrogate is a candidate whose `gain` is the weight on which it agrees with the primary.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from .candidates cimport blank_candidate, nominate, propose
from ..criteria.impurity cimport reaches
from ..tree.layout cimport LEVELS, REVERSED, THRESHOLD
from ..support.memory cimport reserve
from ..data.state cimport CANDIDATES, MOVED_ENTRIES, Entry, View, rank_of, spend, weight_of
from ..data.views cimport densify, is_constant, rows_to_weigh, view_column

# Agreements are sums of weights, so those within this share of each other count as equal.
cdef double rounding = 1e-12


cdef struct Overlap:  # The rows that know both columns, in the order of the other one.
    const Entry* entries
    Py_ssize_t count
    const uint8_t* sides
    const double* weights
    double totals[2]
    double least  # The weight of two rows, which a surrogate must send each way.
    double tolerance


cdef void mimic_by_threshold(const Overlap* both, double to_beat, Candidate* best) noexcept nogil:
    cdef const Entry* entries = both.entries
    cdef Py_ssize_t left, count = both.count
    cdef Py_ssize_t first = rows_to_weigh(entries, count, both.weights, both.least, False)
    cdef Py_ssize_t last = count - rows_to_weigh(entries, count, both.weights, both.least, True)
    cdef const double* signs = [1.0, -1.0]
    # `lead` is the weight below the cut that goes left, less the weight that goes right.
    cdef double lead = 0, above = to_beat - both.totals[1], below = both.totals[0] - to_beat
    for left in range(1, last + 1):
        lead += (
            signs[both.sides[entries[left - 1].row]] * weight_of(both.weights, entries[left - 1].row)
        )
        if (lead > above or lead < below) and left >= first and (
            rank_of(entries[left - 1]) != rank_of(entries[left])
        ):
            best.gain = max(both.totals[1] + lead, both.totals[0] - lead)
            best.kind = THRESHOLD if best.gain > both.totals[0] - lead else REVERSED
            best.low_row, best.high_row = entries[left - 1].row, entries[left].row
            to_beat = best.gain + both.tolerance
            above, below = to_beat - both.totals[1], both.totals[0] - to_beat


cdef int mimic_by_levels(
    Work* work, const Overlap* both, double to_beat, Candidate* best
) except -1 nogil:
    cdef const Entry* entries = both.entries
    cdef Py_ssize_t i = 0, start
    cdef double agreed = 0, left, right, weight, sent_left = 0, sent_right = 0
    cdef bint goes_right, tie_goes_right = both.totals[0] <= both.totals[1] + both.tolerance
    while i < both.count:
        start, left, right = i, 0, 0
        while i < both.count and rank_of(entries[i]) == rank_of(entries[start]):
            weight = weight_of(both.weights, entries[i].row)
            left += weight * (1 - both.sides[entries[i].row])
            right += weight * both.sides[entries[i].row]
            i += 1
        goes_right = tie_goes_right if abs(left - right) <= both.tolerance else right > left
        propose(work, best, entries[start].row, 0, goes_right)
        agreed += max(left, right)
        sent_left += (left + right) * (1 - goes_right)
        sent_right += (left + right) * goes_right
    if agreed > to_beat and reaches(min(sent_left, sent_right), both.least):
        best.kind, best.gain = LEVELS, agreed
    return 0


cdef int find_overlap(Work* work, const Primary* primary, const View* view, Overlap* both) except -1 nogil:
    cdef Py_ssize_t i, n_known = view.n_stored - view.n_missing
    cdef double lacking[3]
    cdef Entry* placed
    lacking[0] = lacking[1] = lacking[2] = 0
    for i in range(n_known, view.n_stored):
        lacking[both.sides[view.entries[i].row]] += weight_of(both.weights, view.entries[i].row)
    both.totals[0], both.totals[1] = primary.weights[0] - lacking[0], primary.weights[1] - lacking[1]
    both.entries, both.count = view.entries, n_known
    if not primary.places_all:
        placed = <Entry*>reserve(&work.scratch[<int>MOVED_ENTRIES], n_known, sizeof(Entry))
        both.entries, both.count = placed, 0
        for i in range(n_known):
            placed[both.count] = view.entries[i]
            both.count += both.sides[view.entries[i].row] != UNPLACED
    return 0


cdef int search_surrogates(Work* work, const Primary* primary, Columns columns) except -1 nogil:
    """Nominate each column that agrees on more weight than the primary's heavier side has."""
    cdef Overlap both
    cdef View view
    cdef Candidate candidate
    cdef Py_ssize_t column
    both.sides, both.weights = work.site.task.frame.sides, work.site.weights
    both.least = 2 * work.plan.row_weight
    both.tolerance = rounding * (primary.weights[0] + primary.weights[1])
    cdef double to_beat = max(primary.weights[0], primary.weights[1]) + both.tolerance
    if not reaches(primary.weights[0] + primary.weights[1], 2 * both.least):
        return 0
    for column in range(columns.first, columns.end):
        if column == primary.column:
            continue
        view_column(work, column, False, &view)
        if is_constant(&view, work.site.task.n_rows):
            continue
        densify(work, &view)
        find_overlap(work, primary, &view, &both)
        candidate = blank_candidate(work, &view)
        if work.plan.n_levels[column]:
            mimic_by_levels(work, &both, to_beat, &candidate)
        else:
            mimic_by_threshold(&both, to_beat, &candidate)
        if candidate.gain > -INFINITY:
            nominate(work, &candidate)
        spend(work, 2 * view.n_stored)
    return 0


cdef const Candidate* take_best_surrogate(Work* work) noexcept nogil:
    """The first candidate of the highest agreement that has not been taken, or NULL."""
    cdef Candidate* candidates = <Candidate*>work.scratch[<int>CANDIDATES].data
    cdef Candidate* best = NULL
    cdef Py_ssize_t i
    for i in range(work.scratch[<int>CANDIDATES].size):
        if candidates[i].order >= 0 and (best == NULL or candidates[i].gain > best.gain * (1 + rounding)):
            best = &candidates[i]
    if best != NULL:
        best.order = -1  # Taken.
    return best
