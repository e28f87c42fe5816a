# The one definition of where a row goes. Growing, pruning, predicting and explaining all use it.

from libc.stdint cimport int32_t

from .layout cimport INTERVALS, LEVELS, PASS, REVERSED, Branch, Node, Split
from ..data.table cimport Cells, value_at


cdef struct Visit:  # As `Router.visits` lists them.
    double share
    int32_t node
    int32_t decider


cdef inline int32_t direction(
    const Split* split, const Branch* branches, double value
) noexcept nogil:
    """The child that `split` gives to `value`, or PASS or STOP."""
    if value != value:
        return split.on_missing
    if split.kind < LEVELS:
        return (value > split.threshold) ^ (split.kind == REVERSED)
    cdef const Branch* branch = branches + split.first_branch
    cdef int32_t count = split.n_branches, half
    if 0 <= value < count and branch[<int32_t>value].key == value:  # Often every level is listed.
        return branch[<int32_t>value].child
    while count > 1:  # Find the first key that is not below the value, or else the last.
        half = count >> 1
        branch += half * (branch[half - 1].key < value)
        count -= half
    if split.kind == INTERVALS or branch.key == value:
        return branch.child
    # A level that the model never saw has a negative code. It counts as missing, not as a reason to stop.
    return PASS if value < 0 and split.on_unlisted < 0 else split.on_unlisted


cdef inline int32_t choose_child(
    const Node* node,
    const Split* splits,
    const Branch* branches,
    const Cells* cells,
    Py_ssize_t row,
    int32_t* decider,
) noexcept nogil:
    """The child of an inner node that `row` takes, or STOP or BLEND.

    `decider` is set to the rank of the split that decided, or to n_splits for the fallback.
    """
    cdef const Split* split
    cdef int32_t rank, child
    for rank in range(node.n_splits):
        split = &splits[node.first_split + rank]
        child = direction(split, branches, value_at(cells, row, split.feature))
        if child != PASS:
            decider[0] = rank
            return child
    decider[0] = node.n_splits
    return node.fallback
