# How a column's best split is written down.

from libc.math cimport INFINITY, NAN, ceil
from libc.stdint cimport int32_t

from ..scan.general cimport Limits
from ..criteria.impurity cimport least_reaching
from ..tree.layout cimport PASS, THRESHOLD
from ..support.memory cimport append
from ..data.state cimport CANDIDATES, PROPOSALS, Candidate, Plan, Proposal, View, Work


cdef inline Candidate blank_candidate(Work* work, const View* view) noexcept nogil:
    cdef Candidate candidate
    candidate.gain, candidate.threshold = -INFINITY, NAN
    candidate.charge, candidate.unlisted_child = 0, PASS
    candidate.gap = candidate.split_cost = candidate.score = candidate.middle = 0
    candidate.column = candidate.order = view.column
    candidate.kind, candidate.missing_child, candidate.n_children = THRESHOLD, PASS, 2
    candidate.low_rank = candidate.low_row = candidate.high_row = candidate.n_proposals = 0
    candidate.proposals = &work.scratch[<int>PROPOSALS]
    candidate.first_proposal = candidate.proposals.size
    return candidate


cdef inline int propose(
    Work* work, Candidate* candidate, int32_t row, int32_t next_row, int32_t child
) except -1 nogil:
    (<Proposal*>append(&work.scratch[<int>PROPOSALS], 1, sizeof(Proposal)))[0] = Proposal(
        row, next_row, child
    )
    candidate.n_proposals += 1
    return 0


cdef inline int nominate(Work* work, const Candidate* candidate) except -1 nogil:
    (<Candidate*>append(&work.scratch[<int>CANDIDATES], 1, sizeof(Candidate)))[0] = candidate[0]
    return 0


cdef inline double gap_share(const Work* work, int32_t column, double gap) noexcept nogil:
    return gap / max(work.plan.n_distinct[column], 1U) if work.plan.ranks_break_ties else 0.0


cdef inline Limits limits_of(const Work* work, int32_t column) noexcept nogil:
    cdef int sign = work.plan.monotonic[column] if work.plan.monotonic != NULL else 0
    return Limits(work.plan.min_leaf_rows, work.plan.min_leaf_weight, sign)


cdef inline Py_ssize_t rows_needed(const Work* work, double min_weight) noexcept nogil:
    """The fewest rows on a side. Where every weight is 1, this covers the limit on weight too."""
    if min_weight <= work.plan.min_leaf_rows or work.site.weights != NULL:
        return work.plan.min_leaf_rows
    return <Py_ssize_t>ceil(least_reaching(min(min_weight, 2e9)))


cdef inline bint is_plain(const Plan* plan, int32_t column) noexcept nogil:
    """Whether a column is ordered and has no monotonic constraint."""
    return plan.n_levels[column] == 0 and (plan.monotonic == NULL or plan.monotonic[column] == 0)
