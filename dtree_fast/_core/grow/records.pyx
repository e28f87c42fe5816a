"""Write grown nodes and splits as records, and hand them to NumPy without a copy."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MAX
from libc.stdlib cimport free

from ..tree.layout cimport INTERVALS, LEVELS, PASS, STOP, Value
from ..support.memory cimport append, prefetch, reallocate, release, reserve
from ..tree.midpoint cimport midpoint
from ..data.state cimport C45, OWN_BRANCH, PRESENCE, SURROGATE, Frame, Proposal, origin_of
from ..data.table cimport DENSE, Column, value_at
from ..data.views cimport value_of


@cython.final
cdef class Block:
    """Memory that is freed with the last array that views it."""

    cdef void* data
    cdef Py_ssize_t n_bytes

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.n_bytes, False, flags)

    def __dealloc__(self):
        free(self.data)


cdef Block take_block(Vector* vector, size_t item_size):
    cdef Block block = Block()
    reallocate(&vector.data, vector.size * item_size)
    block.data, block.n_bytes = vector.data, vector.size * item_size
    vector[0] = Vector(NULL, 0, 0)
    return block


cdef int check_size(const Output* output) except -1 nogil:
    if max(
        max(output.nodes.size, output.splits.size), max(output.branches.size, output.values.size)
    ) > INT32_MAX // 2:
        with gil:
            raise MemoryError(
                "The tree passed the limit of 2^30 nodes, splits, levels or class weights. "
                "Limit it with max_depth or min_samples_leaf."
            )
    return 0


cdef tuple take_arrays(Output* output):
    """The four record buffers. This leaves `output` empty."""
    check_size(output)
    return (
        take_block(&output.nodes, sizeof(Node)),
        take_block(&output.splits, sizeof(Split)),
        take_block(&output.branches, sizeof(Branch)),
        take_block(&output.values, sizeof(Value)),
    )


cdef void release_output(Output* output) noexcept nogil:
    release(&output.nodes)
    release(&output.splits)
    release(&output.branches)
    release(&output.values)


cdef int expect_splits(Output* output, const Plan* plan, Py_ssize_t n_rows) except -1 nogil:
    """Make room for a tree that only the size of its leaves limits, which saves copying it as it grows."""
    cdef Py_ssize_t n_leaves = min(n_rows // max(plan.min_split_rows // 2, 1), 1 << 18)
    if plan.max_leaves == 0 and n_leaves >> min(plan.max_depth, 30) == 0:
        reserve(&output.nodes, 2 * n_leaves, sizeof(Node))
        reserve(&output.splits, n_leaves, sizeof(Split))
        reserve(&output.values, 2 * n_leaves, sizeof(Value))
    return 0


cdef Py_ssize_t add_nodes(Output* output, Py_ssize_t count) except -1 nogil:
    """Append empty leaves, and return the index of the first."""
    cdef Node* nodes = <Node*>append(&output.nodes, count, sizeof(Node))
    cdef Py_ssize_t i
    for i in range(count):
        nodes[i] = Node(0, 0, 0, 0, 0, 0, PASS, 0, 0, 0)
    check_size(output)
    return output.nodes.size - count


cdef int write_branches(
    const Work* work, const Candidate* candidate, Output* output, Split* split
) except -1 nogil:
    cdef const Frame* frame = work.site.task.frame
    cdef const Proposal* proposals = <Proposal*>candidate.proposals.data + candidate.first_proposal
    cdef bint has_empty_leaves = (
        work.plan.selection == C45 and candidate.n_children > candidate.n_proposals
    )
    cdef Py_ssize_t i, count = candidate.n_proposals + (candidate.kind == INTERVALS)
    cdef double key
    split.first_branch = output.branches.size
    split.n_branches = count = candidate.n_children if has_empty_leaves else count
    cdef Branch* branches = <Branch*>append(&output.branches, count, sizeof(Branch))
    for i in range(count):
        if has_empty_leaves:
            branches[i] = Branch(i, i)
        elif i == candidate.n_proposals:
            branches[i] = Branch(INFINITY, i)
        else:
            key = value_of(work.plan, frame, proposals[i].row, split.feature)
            if candidate.kind == INTERVALS:
                key = midpoint(key, value_of(work.plan, frame, proposals[i].next_row, split.feature))
            branches[i] = Branch(key, proposals[i].child)
    return 0


cdef inline bint reads_thresholds_last(const Plan* plan) noexcept nogil:
    return plan.is_presorted and plan.cells.storage == DENSE and plan.missing != SURROGATE


cdef inline bint names_rows(const Split* split) noexcept nogil:
    return split.kind < LEVELS and split.threshold != INFINITY


cdef void read_thresholds(const Plan* plan, Output* output) noexcept nogil:
    """Finish the splits that name their neighbours by row. Here their cache misses overlap.

    This also gives back to the columns the numbers that the user knows.
    """
    cdef Split* split
    cdef Py_ssize_t i
    cdef const Column* column
    for i in range(output.splits.size if reads_thresholds_last(plan) else 0):
        split = <Split*>output.splits.data + min(i + 16, output.splits.size - 1)
        if names_rows(split):
            column = &plan.cells.columns[split.feature]
            prefetch(column.data + <Py_ssize_t>split.low * column.stride)
            prefetch(column.data + <Py_ssize_t>split.high * column.stride)
        split = <Split*>output.splits.data + i
        if names_rows(split):
            split.low = value_at(plan.cells, <Py_ssize_t>split.low, split.feature)
            split.high = value_at(plan.cells, <Py_ssize_t>split.high, split.feature)
            split.threshold = midpoint(split.low, split.high)
        if plan.features != NULL:
            split.feature = plan.features[split.feature]


cdef int write_split(
    const Work* work, const Candidate* candidate, Output* output, Split* split
) except -1 nogil:
    """Fill `split` from a candidate of the current node, and append its branches.

    Growing presorted columns needs only ranks, so there `read_thresholds` must follow.
    """
    cdef const Plan* plan = work.plan
    cdef const Frame* frame = work.site.task.frame
    split[0] = Split(candidate.column, candidate.kind, PASS, PASS, 0, 0, NAN, NAN, NAN, 0, 1)
    if plan.missing == OWN_BRANCH:
        split.on_missing = candidate.missing_child
    if candidate.kind >= LEVELS:
        split.on_unlisted = STOP if plan.selection == C45 else candidate.unlisted_child
        return write_branches(work, candidate, output, split)
    if reads_thresholds_last(plan) and candidate.high_row != PRESENCE:
        split.low = origin_of(frame, candidate.low_row)
        split.high = origin_of(frame, candidate.high_row)
        return 0
    split.low = value_of(plan, frame, candidate.low_row, candidate.column)
    if candidate.high_row == PRESENCE:
        split.threshold = split.high = INFINITY
    elif candidate.threshold == candidate.threshold:
        # The random splitter does not sort, so it knows no neighbours.
        split.threshold, split.low = candidate.threshold, NAN
    else:
        split.high = value_of(plan, frame, candidate.high_row, candidate.column)
        split.threshold = midpoint(split.low, split.high)
    return 0
