"""The SHAP values of one tree: its mean answer, and the work space for the walk in quadrature.pxd."""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memset

from .buffers cimport records_of
from .layout cimport Node, Records, Value
from .quadrature cimport BATCH_ROWS, Ancestor, Link, Walk, stopping_cover, walk_batch
from ..data.table cimport Table
from ..support.lanes cimport N_LANES, Lanes, has_lanes, vectorised
from ..support.memory cimport Vector, append, release, reserve, reserve_aligned

import numpy as np

cdef enum:
    CACHED_BYTES = 1 << 19  # A batch is made smaller if its work space would exceed this.


cdef vectorised walk_batch_vectorised(Walk* shared) noexcept nogil:
    cdef Walk walk = shared[0]  # A copy, which the compiler can keep in registers.
    if walk.is_lone_row:
        walk.n_rows = walk.n_vectors = 1  # As constants, these remove the loops over rows.
        walk_batch(&walk)
    else:
        walk_batch(&walk)


cdef void fill_lanes(Walk* walk, const double* rule, Py_ssize_t n_points) noexcept nogil:
    """Copy the quadrature's points and weights into vectors. Spare lanes get no weight."""
    cdef Py_ssize_t lane, point
    for lane in range(walk.n_points * N_LANES):
        point = lane if walk.is_lone_row else lane // N_LANES
        (<double*>walk.points)[lane] = rule[min(point, n_points - 1)]
        (<double*>walk.weights)[lane] = rule[n_points + point] if point < n_points else 0.0


cdef struct Arrival:  # A node that the survey has yet to visit.
    int32_t node
    int32_t depth
    int32_t n_splits  # Of its ancestors.
    double cover


@cython.final
cdef class TreeShap:
    """The SHAP values of one valid tree. It holds no state between calls, so threads can share it.

    `places` gives each tested column's position in the result.
    """

    cdef Records tree
    cdef object arrays
    cdef bint is_classifier
    cdef const int32_t[::1] places
    cdef Py_ssize_t n_places, n_slots, depth, most_splits
    cdef readonly Py_ssize_t most_columns  # The most different columns that can decide on one path.
    cdef readonly object base_values

    def __init__(self, tree, const int32_t[::1] places, Py_ssize_t n_places, Py_ssize_t n_slots):
        self.arrays = tree.nodes, tree.splits, tree.branches, tree.values
        self.tree, self.is_classifier = records_of(tree), tree.is_classifier
        self.places, self.n_places, self.n_slots = places, n_places, n_slots
        if places.shape[0] != tree.n_features or n_slots != sum(tree.n_classes.tolist()):
            raise ValueError("The tree has other columns or classes than the model.")
        self.base_values = np.zeros(n_slots)
        cdef double[::1] base = self.base_values
        cdef Vector waiting = Vector(NULL, 0, 0), path = Vector(NULL, 0, 0), uses = Vector(NULL, 0, 0)
        try:
            with nogil:
                memset(reserve(&uses, n_places, sizeof(int32_t)), 0, n_places * sizeof(int32_t))
                self.survey(&base[0], &waiting, &path, <int32_t*>uses.data)
        finally:
            release(&waiting)
            release(&path)
            release(&uses)

    cdef int survey(self, double* base, Vector* waiting, Vector* path, int32_t* uses) except -1 nogil:
        """Find the mean answer, and the longest paths, which set the size of the work space."""
        cdef Arrival at = Arrival(0, 0, 0, 1.0)
        cdef const Node* node
        cdef const Node* child
        cdef int32_t index, place, n_columns = 0
        cdef double cover
        if self.tree.n_nodes == 1:
            self.add_answer(base, self.tree.nodes, 1.0)
            return 0
        while True:
            node = &self.tree.nodes[at.node]
            while path.size > at.n_splits:
                path.size -= 1
                place = (<int32_t*>path.data)[path.size]
                uses[place] -= 1
                n_columns -= uses[place] == 0
            for index in range(node.first_split, node.first_split + node.n_splits):
                place = self.places[self.tree.splits[index].feature]
                (<int32_t*>append(path, 1, sizeof(int32_t)))[0] = place
                n_columns += uses[place] == 0
                uses[place] += 1
            self.depth = max(self.depth, at.depth + 1)
            self.most_splits = max(self.most_splits, path.size)
            self.most_columns = max(self.most_columns, min(n_columns, at.depth + 1))
            cover = stopping_cover(&self.tree, node)
            if cover:
                self.add_answer(base, node, at.cover * cover)
            for index in range(node.first_child, node.first_child + node.n_children):
                child = &self.tree.nodes[index]
                cover = at.cover * (child.weight / node.weight)
                if child.n_children:
                    (<Arrival*>append(waiting, 1, sizeof(Arrival)))[0] = Arrival(
                        index, at.depth + 1, <int32_t>path.size, cover
                    )
                else:
                    self.add_answer(base, child, cover)
            if waiting.size == 0:
                return 0
            waiting.size -= 1
            at = (<Arrival*>waiting.data)[waiting.size]

    cdef inline void add_answer(self, double* base, const Node* node, double cover) noexcept nogil:
        cdef const Value* values = self.tree.values + node.first_value
        cdef int32_t at
        if self.is_classifier and node.n_values:
            cover /= node.weight
        for at in range(node.n_values):
            base[values[at].slot] += cover * values[at].amount

    def add(
        self, Table table not None, Py_ssize_t start, Py_ssize_t stop, const double[:, ::1] rule,
        double scale, bint skips_first_slot, double[:, :, ::1] out,
    ):
        """Add `scale` times the values of some rows to `out`, of shape (n_rows, places, slots).

        `rule` holds the quadrature's points and weights. With `skips_first_slot`, slot 0 is left
        as it is.
        """
        if (
            table.cells.n_columns != self.places.shape[0]
            or not 0 <= start <= stop <= table.cells.n_rows == out.shape[0]
            or (out.shape[1], out.shape[2], rule.shape[0]) != (self.n_places, self.n_slots, 2)
        ):
            raise ValueError("The table, the rows, the rule and the result do not fit the tree.")
        if self.depth == 0:
            return
        cdef Walk walk
        walk.tree, walk.is_classifier, walk.scale = self.tree, self.is_classifier, scale
        walk.first_slot, walk.n_slots, walk.places = skips_first_slot, self.n_slots, &self.places[0]
        walk.is_lone_row = table.cells.n_rows == 1
        walk.n_points = (rule.shape[1] + N_LANES - 1) // N_LANES if walk.is_lone_row else rule.shape[1]
        walk.cells, walk.row_stride = &table.cells, self.n_places * self.n_slots
        walk.first_row, walk.out = start, &out[0, 0, 0] + start * walk.row_stride
        cdef Py_ssize_t n_subtotals = min(self.depth * self.n_slots, len(self.arrays[3]))
        cdef Vector space = Vector(NULL, 0, 0)
        try:
            with nogil:
                self.add_batches(&walk, stop, &rule[0, 0], rule.shape[1], n_subtotals, &space)
        finally:
            release(&space)

    cdef int add_batches(
        self, Walk* walk, Py_ssize_t stop, const double* rule, Py_ssize_t n_points,
        Py_ssize_t n_subtotals, Vector* space,
    ) except -1 nogil:
        """Lay out the work space, and walk the tree with one batch of rows after another."""
        cdef Py_ssize_t n_edges = self.most_splits + 1, n = walk.n_points
        cdef Py_ssize_t edge_lanes = n_edges * (2 + 2 * n), lanes = edge_lanes + n_subtotals * n
        cdef Py_ssize_t n_vectors = CACHED_BYTES // (lanes * sizeof(Lanes))
        n_vectors = max(1, min(n_vectors, BATCH_ROWS // N_LANES, (stop - walk.first_row) // N_LANES + 1))
        cdef size_t n_bytes = (
            (n_vectors * lanes + 2 * n) * sizeof(Lanes)
            + self.depth * sizeof(Ancestor)
            + (n_edges + n_subtotals) * sizeof(Link)
            + (self.n_places + self.n_slots) * sizeof(int32_t)
        )
        walk.edges = <Lanes*>reserve_aligned(space, n_bytes // sizeof(double) + 1)
        walk.subtotals = walk.edges + n_vectors * edge_lanes
        walk.points = walk.edges + n_vectors * lanes
        walk.weights = walk.points + n
        walk.ancestors = <Ancestor*>(walk.weights + n)
        walk.edge_links = <Link*>(walk.ancestors + self.depth)
        walk.subtotal_links = walk.edge_links + n_edges
        walk.latest_edge = <int32_t*>(walk.subtotal_links + n_subtotals)
        walk.latest_subtotal = walk.latest_edge + self.n_places
        memset(walk.latest_edge, 0, self.n_places * sizeof(int32_t))
        fill_lanes(walk, rule, n_points)
        while walk.first_row < stop:
            walk.n_rows = min(n_vectors * N_LANES, stop - walk.first_row)
            walk.n_vectors = (walk.n_rows + N_LANES - 1) // N_LANES
            if has_lanes():
                walk_batch_vectorised(walk)
            else:  # The compiler splits each vector into what the processor has.
                walk_batch(walk)
            walk.first_row += walk.n_rows
            walk.out += walk.n_rows * walk.row_stride
        return 0
