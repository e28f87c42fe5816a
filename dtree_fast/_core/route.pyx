"""Send rows down a tree."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from .buffers cimport address, records_of
from .layout cimport BLEND, THRESHOLD, Records
from .memory cimport Vector, append, release, reserve
from .table cimport DENSE, Column, Table, read

import numpy as np

cdef object empty = np.empty, intp = np.intp

cdef enum:
    # Rows that advance together, so that their cache misses overlap.
    BLOCK = 256
    # Set in Step.feature where a comparison cannot decide.
    INDIRECT = 1 << 30


cdef struct Step:
    double threshold
    int32_t feature
    int32_t first_child  # Zero at a leaf.


cdef struct Lane:
    int32_t row
    int32_t node


cdef struct Visit:
    double share
    int32_t node
    int32_t decider


ctypedef fused cell:  # How a dense table is read: as one array, or column by column.
    float
    double
    Column


@cython.final
cdef class Router:
    """The routing of one valid tree. It holds no state between calls, so threads can share it."""

    cdef Records tree
    cdef object arrays
    cdef Vector steps
    cdef Py_ssize_t n_columns

    def __init__(self, tree):
        self.arrays = tree.nodes, tree.splits, tree.branches
        self.tree = records_of(tree)
        self.n_columns = tree.n_features
        cdef Step* steps = <Step*>reserve(&self.steps, self.tree.n_nodes, sizeof(Step))
        cdef const Node* node
        cdef const Split* split
        cdef Py_ssize_t index
        for index in range(self.tree.n_nodes):
            node = &self.tree.nodes[index]
            steps[index] = Step(INFINITY, 0, 0)
            if node.n_children:
                split = &self.tree.splits[node.first_split]
                steps[index] = Step(split.threshold, split.feature, node.first_child)
                if split.kind != THRESHOLD:
                    steps[index].feature |= INDIRECT

    def __dealloc__(self):
        release(&self.steps)

    cdef Table checked(self, Table table):
        if table.cells.n_columns != self.n_columns:
            raise ValueError(f"The tree reads {self.n_columns} columns, not {table.n_columns}.")
        return table if table.cells.storage == DENSE else table.by_rows()

    def stops(self, Table table not None):
        """For each row, the leaf that it reaches, or the node where it stops or is blended."""
        table = self.checked(table)
        result = empty(table.cells.n_rows, intp)
        cdef Py_ssize_t[::1] stops = result
        cdef const Cells* cells = &table.cells
        cdef Py_ssize_t block, first, count
        if cells.n_rows == 0:
            return result
        if cells.storage != DENSE:
            self.stop_sparse(cells, &stops[0])
            return result
        with nogil:
            for block in range((cells.n_rows + BLOCK - 1) // BLOCK):
                first = block * BLOCK
                count = min(<Py_ssize_t>BLOCK, cells.n_rows - first)
                if not cells.is_matrix:
                    stop_block(self, cells, first, count, &stops[0], <Column*>NULL)
                elif cells.columns[0].wide:
                    stop_block(self, cells, first, count, &stops[0], <double*>NULL)
                else:
                    stop_block(self, cells, first, count, &stops[0], <float*>NULL)
        return result

    cdef int stop_sparse(self, const Cells* cells, Py_ssize_t* stops) except -1:
        """Unpack a few rows at a time into a dense block that stays in the cache."""
        cdef Py_ssize_t height = max(1, min(32, cells.n_rows, (1 << 19) // cells.n_columns))
        cdef Table dense = Table(np.zeros((height, cells.n_columns), order="F"))
        cdef double[::1, :] block = dense.data
        cdef Py_ssize_t first = 0, count, row
        cdef int64_t at
        with nogil:
            while first < cells.n_rows:
                count = min(height, cells.n_rows - first)
                for row in range(count):
                    for at in range(cells.starts[first + row], cells.starts[first + row + 1]):
                        block[row, cells.indices[at]] = read(&cells.stored, at)
                stop_block(self, &dense.cells, 0, count, stops + first, <double*>NULL)
                for row in range(count):
                    for at in range(cells.starts[first + row], cells.starts[first + row + 1]):
                        block[row, cells.indices[at]] = 0
                first += count
        return 0

    def visits(self, Table table not None, bint ends_only):
        """The nodes that each row passes, parents first, following blends into every branch.

        Returns where each row's visits start, and the visits: `share` (of the row), `node`,
        and `decider`, which is as in `choose_child`, and 0 at a leaf.
        """
        table = self.checked(table)
        row_starts = np.zeros(table.cells.n_rows + 1, np.int64)
        cdef int64_t[::1] starts = row_starts
        cdef Vector found = Vector(NULL, 0, 0), waiting = Vector(NULL, 0, 0)
        cdef Py_ssize_t row
        try:
            with nogil:
                for row in range(table.cells.n_rows):
                    self.visit(&table.cells, row, ends_only, &waiting, &found)
                    starts[row + 1] = found.size
            visits = empty(found.size, [("share", "f8"), ("node", "i4"), ("decider", "i4")])
            if found.size:
                memcpy(<void*>address(visits.view("u1")), found.data, found.size * sizeof(Visit))
        finally:
            release(&found)
            release(&waiting)
        return row_starts, visits

    cdef int visit(
        self, const Cells* cells, Py_ssize_t row, bint ends_only, Vector* waiting, Vector* found
    ) except -1 nogil:
        cdef Visit at = Visit(1.0, 0, 0)
        cdef const Node* node
        cdef int32_t child, sibling
        cdef double share
        while True:
            node = &self.tree.nodes[at.node]
            child, at.decider = PASS, 0
            if node.n_children:
                child = choose_child(
                    node, self.tree.splits, self.tree.branches, cells, row, &at.decider
                )
            if not ends_only or (child < 0 and child != BLEND):
                (<Visit*>append(found, 1, sizeof(Visit)))[0] = at
            if child >= 0:
                at.node = node.first_child + child
                continue
            if child == BLEND:
                for sibling in reversed(range(node.first_child, node.first_child + node.n_children)):
                    if self.tree.nodes[sibling].weight > 0:
                        share = at.share * (self.tree.nodes[sibling].weight / node.weight)
                        (<Visit*>append(waiting, 1, sizeof(Visit)))[0] = Visit(share, sibling, 0)
            if waiting.size == 0:
                return 0
            waiting.size -= 1
            at = (<Visit*>waiting.data)[waiting.size]


cdef void stop_block(
    Router router, const Cells* cells, Py_ssize_t first, Py_ssize_t count, Py_ssize_t* stops,
    cell* _,
) noexcept nogil:
    """Advance `count` rows one level at a time, dropping each as it arrives."""
    cdef const Step* steps = <const Step*>router.steps.data
    cdef const Step* step
    cdef const char* matrix = cells.columns[0].data
    cdef Py_ssize_t row_stride = cells.columns[0].stride, column_stride = cells.column_stride
    cdef Lane lanes[BLOCK]
    cdef Lane lane
    cdef Py_ssize_t i, moving, feature
    cdef int32_t child, decider
    cdef double value
    for i in range(count):
        lanes[i] = Lane(first + i, 0)
        stops[first + i] = 0
    if steps[0].first_child == 0:
        return
    while count:
        moving = 0
        for i in range(count):
            lane = lanes[i]
            step = &steps[lane.node]
            feature = step.feature & (INDIRECT - 1)
            if cell is Column:
                value = read(&cells.columns[feature], lane.row)
            else:
                value = (<const cell*>(matrix + lane.row * row_stride + feature * column_stride))[0]
            child = value > step.threshold
            if value != value or step.feature & INDIRECT:
                child = choose_child(
                    &router.tree.nodes[lane.node], router.tree.splits, router.tree.branches,
                    cells, lane.row, &decider,
                )
                if child < 0:
                    continue
            lane.node = step.first_child + child
            stops[lane.row] = lane.node
            lanes[moving] = lane
            moving += steps[lane.node].first_child != 0
        count = moving
