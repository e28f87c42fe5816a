"""Pack a binary tree into about a third of its records' bytes, and unpack it again."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint64_t

from .buffers cimport address, records_of
from .layout cimport LEVELS, PASS, THRESHOLD, Branch, Node, Split, Value
from .remainder cimport read_remainder, write_remainder
from ..support.memory cimport append, reallocate, release


cdef int pack_leaf(Packing* packing, const Node* node, const Value* values, ForestStep* step) except -1 nogil:
    cdef Py_ssize_t k, count = node.n_values
    step.column = step.to_children = 0
    step.test.bits = 0x7FF8000000000000ULL
    if packing.is_classifier and count == 1 and values[0].amount == node.weight:
        step.test.bits |= 1ULL << 32 | <uint64_t>values[0].slot
        return 0
    step.test.bits |= packing.answers.size
    cdef double* answers = <double*>append(&packing.answers, count, sizeof(double))
    if not packing.is_classifier:
        for k in range(count):
            answers[k] = values[k].amount
            packing.largest_answer = max(packing.largest_answer, fabs(answers[k]))
        return 0
    cdef int32_t* slots = <int32_t*>append(&packing.slots, count, sizeof(int32_t))
    for k in range(count):
        answers[k], slots[k] = values[k].amount / node.weight, values[k].slot
    slots[count - 1] = ~slots[count - 1]
    return 0


cdef int pack_levels(
    Packing* packing, const Branch* branches, Py_ssize_t count, int32_t of_unlisted, ForestStep* step
) except -1 nogil:
    cdef Py_ssize_t k, first = packing.levels.size
    if branches[count - 1].key < 63:
        step.column |= HAS_BITS
        step.test.bits = -<uint64_t>of_unlisted
        for k in range(count):
            step.test.bits ^= <uint64_t>(branches[k].child != of_unlisted) << <int>branches[k].key
        return 0
    for k in range(count):
        if branches[k].child != of_unlisted:
            (<float*>append(&packing.levels, 1, sizeof(float)))[0] = <float>branches[k].key
    step.column |= HAS_LIST | UNLISTED_GO_RIGHT * of_unlisted
    step.test.levels = LevelList(first, packing.levels.size - first)
    return 0


cdef int pack_split(Packing* packing, Records tree, const Node* node, ForestStep* step) except -1 nogil:
    cdef const Split* split = &tree.splits[node.first_split]
    cdef int32_t of_unlisted = node.fallback if split.on_unlisted == PASS else split.on_unlisted
    cdef Split other
    for other in split[:node.n_splits]:
        if other.on_missing < PASS or other.on_unlisted < PASS or node.n_children != 2 or node.fallback < 0:
            with gil:
                raise ValueError("A forest holds only binary trees in which every row reaches a leaf.")
    step.test.threshold, step.column = split.threshold, split.feature | NAN_GOES_RIGHT * node.fallback
    if node.n_splits > 1 or split.on_missing != PASS or split.kind not in (THRESHOLD, LEVELS):
        step.column |= ASKS
    elif split.kind == LEVELS:
        pack_levels(packing, tree.branches + split.first_branch, split.n_branches, of_unlisted, step)
    packing.all_flags |= step.column & ~COLUMN_MASK
    return 0


cdef int trim(Vector* vector, size_t item_size) except -1 nogil:
    vector.capacity = vector.size
    return reallocate(&vector.data, vector.size * item_size)


cdef int pack_tree(Packing* packing, Records tree) except -1 nogil:
    cdef ForestStep* steps = <ForestStep*>append(&packing.steps, tree.n_nodes, sizeof(ForestStep))
    cdef const Node* node
    cdef Py_ssize_t index
    cdef double visits = 0
    for index in reversed(range(tree.n_nodes)):  # The order in which the remainder reads the answers.
        node = &tree.nodes[index]
        if node.n_children:
            steps[index].to_children = node.first_child - index
            pack_split(packing, tree, node, &steps[index])
            visits += node.n_rows
        elif node.n_values:
            pack_leaf(packing, node, tree.values + node.first_value, &steps[index])
        else:
            with gil:
                raise ValueError("A forest holds only trees without empty leaves.")
    packing.mean_depth = visits / max(tree.nodes[0].n_rows, 1)
    write_remainder(tree, packing)
    trim(&packing.levels, sizeof(float))
    trim(&packing.answers, sizeof(double))
    trim(&packing.slots, sizeof(int32_t))
    return trim(&packing.remainder, 1)


cdef bytes copied(Vector vector, size_t item_size):
    return (<const char*>vector.data)[:vector.size * item_size]


@cython.final
cdef class PackedTree:
    """A valid binary tree that fits its columns. `counts` has the lengths of its record arrays."""

    def __init__(self, tree):
        cdef Records records = records_of(tree)
        self.counts = records.n_nodes, len(tree.splits), len(tree.branches), len(tree.values)
        self.extras = tree.extras
        self.packing.n_outputs, self.packing.is_classifier = len(tree.n_classes), tree.is_classifier
        with nogil:
            pack_tree(&self.packing, records)
        self.records = ()
        if self.packing.all_flags & ASKS:
            self.records, self.packing.records = (tree.nodes, tree.splits, tree.branches), records

    def __dealloc__(self):
        release(&self.packing.steps)
        release(&self.packing.levels)
        release(&self.packing.answers)
        release(&self.packing.slots)
        release(&self.packing.remainder)

    @property
    def nbytes(self):
        """The memory that the tree holds."""
        cdef Packing* packing = &self.packing
        return (
            packing.steps.size * sizeof(ForestStep) + packing.answers.size * sizeof(double)
            + 4 * (packing.levels.size + packing.slots.size) + packing.remainder.size
            + sum([array.nbytes for array in (*self.records, *self.extras.values())])
        )

    def parts(self):
        """The bytes of the steps, answers and remainder that `unpack_records` needs."""
        answers = b"" if self.packing.is_classifier else copied(self.packing.answers, sizeof(double))
        return copied(self.packing.steps, sizeof(ForestStep)), answers, copied(self.packing.remainder, 1)


cdef Vector borrowed(array) except *:
    return Vector(<void*>address(array.view("u1")), len(array), 0)


def unpack_records(tree, steps, answers, remainder):
    """Fill the zeroed records of `tree`, which has a node for each step. False if the parts are damaged."""
    cdef Packing packing
    packing.steps, packing.answers = borrowed(steps), borrowed(answers)
    packing.remainder = borrowed(remainder)
    packing.n_outputs, packing.is_classifier = len(tree.n_classes), tree.is_classifier
    cdef Records records = records_of(tree)
    cdef Py_ssize_t n_splits = len(tree.splits), n_branches = len(tree.branches), n_values = len(tree.values)
    cdef bint is_whole
    with nogil:
        is_whole = read_remainder(records, n_splits, n_branches, n_values, &packing)
    return is_whole
