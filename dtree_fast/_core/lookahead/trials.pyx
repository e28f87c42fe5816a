"""Grow trial trees on binned features, in microseconds each.

These trees only propose a plan. Their sums are floats and they cut only between bins. The splitter
makes the real tree from the plan, under all of its rules.
"""

cimport cython
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from ..support.memory cimport Vector, release, reserve
from .nodes cimport TrialNode, TrialNodes, add_row

import numpy as np


@cython.final
@cython.no_gc
cdef class Subtree:
    """A node, and what grew from it. A leaf has None for its split and its children."""

    cdef readonly TrialNode node
    cdef readonly tuple split
    cdef readonly Subtree left
    cdef readonly Subtree right
    cdef readonly double cost
    cdef readonly Py_ssize_t n_leaves

    @property
    def rounded_cost(self):
        """For ranking. Equal trees then tie, however a machine's logarithm rounds its last bit."""
        return <float>self.cost

    cpdef Subtree with_children(self, Subtree left, Subtree right):
        cdef Subtree tree = leaf(self.node)
        join(tree, self.split, left, right)
        return tree


cdef Subtree leaf(TrialNode node):
    cdef Subtree tree = Subtree.__new__(Subtree)
    tree.node, tree.cost, tree.n_leaves = node, node.cost, 1
    return tree


cdef void join(Subtree tree, tuple split, Subtree left, Subtree right) noexcept:
    tree.split, tree.left, tree.right = split, left, right
    tree.cost, tree.n_leaves = left.cost + right.cost, left.n_leaves + right.n_leaves


@cython.final
cdef class Trials(TrialNodes):
    """Each method takes an open node, or a subtree of one, and leaves it open."""

    cdef float[::1] penalties  # By row.
    cdef Vector spare_rows
    cdef Vector slopes  # By plane. See `add_losses`.

    def __init__(self, features, terms, criterion, params):
        super().__init__(features, terms, criterion, params)
        self.penalties = np.empty(len(terms.planes), np.float32)

    def __dealloc__(self):
        release(&self.spare_rows)
        release(&self.slopes)

    def grow(self, TrialNode node not None, Py_ssize_t n_leaves, tuple split=None, guide=None):
        """A tree that starts with `split`, if it is allowed, and is completed best first.

        Below that split it copies those of `guide`, except each last one, which it chooses afresh. A guide
        is any tree whose nodes have a `split`, a `left` and a `right`.
        """
        cdef Subtree top = leaf(node), tree, stump
        cdef list leaves = [], inner = []
        cdef dict stumps = {}  # Each node with its `last_split`, to use if its children stay leaves.
        cdef bint only_depth_limits = n_leaves >> min(node.depth_left, 31) > 0
        self.scanner.work += 3000  # With the Python around this call.
        self.follow(top, split, guide, leaves, inner)
        while len(inner) + 1 < n_leaves and (tree := self.pop_best(leaves, only_depth_limits)) is not None:
            node = tree.node
            if self.divide(tree, node.last_split):
                inner.append(tree)
                if node.depth_left > 1 and len(inner) + 1 < n_leaves:
                    if node.promising_split != node.last_split:
                        stumps[tree] = tree.with_children(tree.left, tree.right)
                        self.divide(tree, node.promising_split)
                    self.open(node, tree.split, tree.left.node, tree.right.node, tree is top)
                    leaves += (tree.left, tree.right)
            if tree is not top:
                self.close(node)
        for tree in leaves if inner else ():
            self.close(tree.node)
        for tree in reversed(inner):
            stump = stumps.get(tree, tree) if tree.left.split is None and tree.right.split is None else tree
            join(tree, stump.split, stump.left, stump.right)
        return top

    cdef bint divide(self, Subtree tree, tuple split) except -1:
        """Give a tree's top node two leaves, unless a limit forbids this split."""
        cdef tuple children = self.children(tree.node, split)
        if children is not None:
            join(tree, split, leaf(children[0]), leaf(children[1]))
        return children is not None

    cdef int follow(self, Subtree tree, tuple split, guide, list leaves, list inner) except -1:
        """Make the splits that `grow` was given, and list the leaves and inner nodes that result."""
        if not self.divide(tree, split):
            leaves.append(tree)
            return 0
        self.open(tree.node, split, tree.left.node, tree.right.node, not inner)
        if inner:
            self.close(tree.node)
        inner.append(tree)
        for child, below in (tree.left, guide and guide.left), (tree.right, guide and guide.right):
            is_kept = below and below.split and (below.left.split or below.right.split)
            self.follow(child, below.split if is_kept else None, below, leaves, inner)
        return 0

    cdef Subtree pop_best(self, list leaves, bint takes_any):
        """Take out the leaf that gains most, or None. If it `takes_any`, the newest that gains will do."""
        cdef Py_ssize_t index, best = -1
        cdef double most = 0
        cdef TrialNode node
        for index in reversed(range(len(leaves))):
            node = (<Subtree>leaves[index]).node
            if not node.is_scanned and self.may_split(node):
                self.scan(node)
            if node.gain > most:
                best, most = index, node.gain
                if takes_any:
                    break
        return leaves.pop(best) if best >= 0 else None

    def best_splits(self, TrialNode node not None, Py_ssize_t count):
        """The most promising split of each of so many features, from the best down."""
        cdef float* scores = self.scanner.scores.promise
        cdef Py_ssize_t place, bin, stride = self.layout.stride
        cdef list splits = []
        self.scan(node)
        while len(splits) < count and (place := self.scanner.peak(scores)) >= 0:
            splits.append(self.scanner.split_at(place))
            for bin in range(self.layout.size // stride):
                scores[bin * stride + place % stride] = 0
        return splits

    def median_split(self, TrialNode node not None, Py_ssize_t feature):
        """The split that sends about half of a node's rows left. Under one_vs_rest, its commonest level."""
        cdef Py_ssize_t end = 1, n_bins = self.scanner.n_bins[feature], stride = self.layout.stride
        cdef const float* counts = node.rows.histogram + (self.layout.n_planes - 1) * self.layout.size
        cdef double n_left = counts[feature]
        cdef Py_ssize_t bin, commonest = 0
        if self.scanner.takes_one_level and feature in self.scanner.nominal:
            for bin in range(n_bins):
                if counts[bin * stride + feature] > counts[commonest * stride + feature]:
                    commonest = bin
            return feature, (b"\1" * commonest + b"\0").ljust(n_bins, b"\1")
        while end + 1 < n_bins and 2 * n_left + counts[end * stride + feature] < node.rows.count:
            n_left += counts[end * stride + feature]
            end += 1
        return feature, bytes(end).ljust(n_bins, b"\1")

    def refitted_split(self, Subtree tree not None):
        """A split that deals the top node's rows better to its two subtrees as they stand, or None.

        A row's penalty is how much more it loses in the left subtree than in the right.
        """
        cdef TrialNode node = tree.node
        cdef Py_ssize_t i, count = node.rows.count, n_features = self.places.shape[1]
        cdef Py_ssize_t room = count * (min(node.depth_left, tree.n_leaves) + 1)
        cdef uint32_t* rows = <uint32_t*>reserve(&self.spare_rows, room, sizeof(uint32_t))
        cdef float* penalties = &self.penalties[0]
        cdef float* plane = self.scanner.scores.amount
        cdef const uint32_t* row_ids = node.row_ids
        cdef double total = 0
        for i in range(count):
            penalties[row_ids[i]] = 0
        for child, sign in (tree.left, 1), (tree.right, -1):
            memcpy(rows, row_ids, count * sizeof(uint32_t))
            self.add_losses(child, rows, count, sign)
        memset(plane, 0, self.layout.size * sizeof(float))
        for i in range(count):
            add_row(plane, &self.places[row_ids[i], 0], n_features, penalties[row_ids[i]])
            total += penalties[row_ids[i]]
        cdef double now = total - self.scanner.sum_right(plane, tree.split)
        self.scanner.scan_penalties(&node.rows, plane, now - 1e-4 * abs(now))
        self.scanner.work += 1000 + count * (0.3 * n_features + 4)
        return self.scanner.split_at(self.scanner.peak(self.scanner.scores.gain))

    cdef int add_losses(self, Subtree tree, uint32_t* rows, Py_ssize_t count, float sign) except -1:
        """Add to some rows' penalties what each loses in a subtree. The space after `rows` is scratch.

        A row's loss is the rise in its leaf's cost if it joined. So it is the slope of that cost along
        each sum, times what the row adds to the sum, whatever the criterion.
        """
        cdef Py_ssize_t n_left, i, term, plane, weight = self.layout.n_slots, n_terms = self.planes.shape[1]
        if tree.split is not None:
            n_left = self.partition(tree.split, rows, count, rows, rows + count)
            self.add_losses(tree.right, rows + count, count - n_left, sign)
            return self.add_losses(tree.left, rows, n_left, sign)
        cdef double* sums = tree.node.rows.sums
        cdef float* slopes = <float*>reserve(&self.slopes, self.layout.n_planes, sizeof(float))
        cdef double step = 1e-5 * sums[weight], kept
        for plane in range(self.layout.n_planes):
            kept = sums[plane]
            sums[plane] += step
            slopes[plane] = sign * (self.cost_of(sums) - tree.node.cost) / step
            sums[plane] = kept
        for plane in range(self.n_classes):  # A row's class stands for its weight too.
            slopes[plane] += slopes[weight]
        cdef float* penalties = &self.penalties[0]
        cdef const int32_t* planes = &self.planes[0, 0]
        cdef const float* amounts = &self.amounts[0, 0]
        for i in range(count):
            for term in range(rows[i] * n_terms, (rows[i] + 1) * n_terms):
                penalties[rows[i]] += slopes[planes[term]] * amounts[term]
        self.scanner.work += 2 * self.layout.n_planes ** 2
        return 0
