"""What look-ahead asks of the core: other splits to try at a node, and how good a grown tree is."""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint8_t, uint32_t

from ..criteria.criterion cimport Criterion
from ..data.entry cimport rank_of
from ..data.node cimport ColumnView, Span
from ..data.table cimport Cells, Table
from ..data.views cimport densify, view_column
from ..data.workspace cimport Workspace, value_of
from ..split.candidates cimport Candidate
from ..tree.buffers cimport records_of
from ..tree.layout cimport Node, Records, Value
from ..tree.route cimport choose_child
from .grower cimport Grower

import numpy as np

cdef enum:
    MISSING_BIN = 255
    STRIDE = 260  # Histograms 4,096 bytes apart would compete for the same lines of the cache.
N_BINS = MISSING_BIN + 1


@cython.final
cdef class Survey(Grower):
    """Looks at each column of some `TrainingRows`. Each object serves one call."""

    def column_scores(self, params, rows):
        """The score of each column's best split, or -inf. The table must be dense."""
        cdef Workspace* work = &self.splitter.work
        cdef const Candidate* best
        cdef int32_t column
        result = np.full(work.data.n_columns, -INFINITY)
        cdef double[::1] scores = result
        self.start(params, rows)
        with nogil:
            self.take_next()
            self.record()
            for column in range(work.data.n_columns if self.splitter.may_split() else 0):
                self.splitter.best_splits(&self.current.rows, Span(&column, 0, 1))
                best = self.splitter.winner()
                if best != NULL:
                    scores[column] = best.score
        return result

    def bins(self, params, rows):
        """Each cell's bin, which never falls as its value rises, and each bin's largest value.

        Bins hold about equal numbers of rows, or a value each if they suffice. The last is for gaps.
        """
        cdef Workspace* work = &self.splitter.work
        cdef Py_ssize_t i, n_known, n_values, n_rows = rows.targets.shape[1]
        cdef int32_t column, bin
        cdef ColumnView view
        result = np.full((n_rows, work.data.n_columns), MISSING_BIN, np.uint8)
        all_tops = np.full((work.data.n_columns, N_BINS), NAN)
        cdef uint8_t[:, ::1] bins = result
        cdef double[:, ::1] tops = all_tops
        self.start(params, rows)
        with nogil:
            self.take_next()
            self.record()
            self.splitter.prepare_views(&self.current.rows)
            for column in range(work.data.n_columns):
                view_column(work, column, False, &view)
                densify(work, &view)
                n_known, n_values, bin = n_rows - view.n_missing, 1, 0
                for i in range(1, n_known):
                    n_values += rank_of(view.entries[i]) != rank_of(view.entries[i - 1])
                for i in range(n_known):
                    bins[view.entries[i].row, column] = bin
                    if i + 1 == n_known or rank_of(view.entries[i]) != rank_of(view.entries[i + 1]) and (
                        n_values <= MISSING_BIN or (i + 1) * MISSING_BIN >= (bin + 1) * n_known
                    ):
                        tops[column, bin] = value_of(work, view.entries[i].row, column)
                        bin += 1
        return result, all_tops


def subtree_totals(tree, bint classifies, Py_ssize_t n_outputs):
    """For each node of some `Records`: its leaves' weight × impurity plus errors, and their number."""
    cdef Records records = records_of(tree)
    cdef const Node* node
    cdef Py_ssize_t index, at
    cdef list costs = [0.0] * records.n_nodes, leaves = [1] * records.n_nodes
    cdef double cost, most
    for index in reversed(range(records.n_nodes)):
        node = &records.nodes[index]
        if node.n_children:
            costs[index] = costs[node.first_child] + costs[node.first_child + 1]
            leaves[index] = leaves[node.first_child] + leaves[node.first_child + 1]
            continue
        cost, most = node.weight * node.impurity, 0
        if classifies and n_outputs == 1:
            for at in range(node.first_value, node.first_value + node.n_values):
                most = max(most, records.values[at].amount)
            cost += node.weight - most
        costs[index] = cost
    return costs, leaves


cdef inline const Node* child_for(
    const Records* tree, const Node* node, const Cells* cells, Py_ssize_t row
) noexcept nogil:
    cdef int32_t decider
    cdef int32_t side = choose_child(node, tree.splits, tree.branches, cells, row, &decider)
    return tree.nodes + node.first_child + side


def goes_right(tree, Py_ssize_t node, Table table not None, const uint32_t[::1] rows):
    """Whether each of these rows takes the node's second child."""
    cdef Records records = records_of(tree)
    cdef const Node* parent = records.nodes + node
    cdef Py_ssize_t i
    result = np.empty(rows.shape[0], np.uint8)
    cdef uint8_t[::1] sides = result
    for i in range(rows.shape[0]):
        sides[i] = child_for(&records, parent, &table.cells, rows[i]) - records.nodes - parent.first_child
    return result.view(bool)


cdef double class_loss(const Value* values, const Node* leaf, int32_t label) noexcept nogil:
    """The Brier score, whose mean over a leaf's own rows is its Gini impurity, plus 1 for an error."""
    cdef double share, own = 0, most = 0, squares = 0
    cdef Py_ssize_t at
    for at in range(leaf.n_values):
        share = values[at].amount / leaf.weight
        squares, most = squares + share * share, max(most, share)
        if values[at].slot == label:
            own = share
    return 1 - 2 * own + squares + (own < most)


def left_penalties(tree, Py_ssize_t node, Table table not None, rows, Criterion criterion not None):
    """How much more each of some `TrainingRows` loses in the node's left subtree than in its right.

    Classes must have one output.
    """
    cdef Records records = records_of(tree)
    cdef const uint32_t[::1] origins = rows.origins
    cdef bint classifies = rows.targets.dtype.kind == "i"
    cdef const double[:, ::1] targets = rows.targets.astype(np.float64, copy=False)
    cdef const Node* leaf
    cdef const Value* values
    cdef Py_ssize_t i, side, output
    cdef double loss
    result = np.zeros(origins.shape[0])
    cdef double[::1] penalties = result
    with nogil:
        for i in range(origins.shape[0]):
            for side in range(2):
                leaf = records.nodes + records.nodes[node].first_child + side
                while leaf.n_children:
                    leaf = child_for(&records, leaf, &table.cells, origins[i])
                values, loss = records.values + leaf.first_value, 0
                if classifies:
                    loss = class_loss(values, leaf, <int32_t>targets[0, i])
                else:
                    for output in range(targets.shape[0]):
                        loss += criterion.loss(targets[output, i], values[output].amount)
                penalties[i] += -loss if side else loss
    return result if rows.weights is None else result * rows.weights


cdef struct Bin:
    double penalty
    double n_rows


def cheapest_left(
    const uint8_t[:, ::1] bins, const uint32_t[::1] rows, const double[::1] penalties,
    const int32_t[::1] n_levels, const uint8_t[::1] is_skipped, double min_rows, bint may_mirror,
):
    """The bins of one column whose rows have the least total penalty, or None if none is below 0.

    Returns that total, the column, and a mask of its bins. In an ordered column they are the lowest.
    If it `may_mirror`, the total may be that of the other rows instead.
    """
    cdef Py_ssize_t n_columns = bins.shape[1], i, column, best_column = -1, best_end = 0
    cdef double[:, :, ::1] space = np.zeros((n_columns, <int>STRIDE, 2))
    cdef Bin* sums = <Bin*>&space[0, 0, 0]
    cdef Bin* bin
    cdef Bin left
    cdef const uint8_t* cells
    cdef double best = 0, total = 0, penalty, sign, best_sign = 1, most_rows = rows.shape[0] - min_rows
    cdef int is_mirrored
    with nogil:
        for i in range(rows.shape[0]):
            cells, penalty = &bins[rows[i], 0], penalties[i]
            total += penalty
            for column in range(n_columns):
                bin = sums + column * STRIDE + cells[column]
                bin[0] = Bin(bin.penalty + penalty, bin.n_rows + 1)
        for column in range(n_columns):
            bin = sums + column * STRIDE
            for is_mirrored in range(0 if is_skipped[column] else 1 + may_mirror):
                sign, left = 1 - 2 * is_mirrored, Bin(is_mirrored * total, 0)
                if sign * bin[MISSING_BIN].penalty < 0:
                    left = Bin(left.penalty + sign * bin[MISSING_BIN].penalty, bin[MISSING_BIN].n_rows)
                for i in range(MISSING_BIN):
                    if n_levels[column] and sign * bin[i].penalty >= 0:
                        continue
                    left = Bin(left.penalty + sign * bin[i].penalty, left.n_rows + bin[i].n_rows)
                    if left.n_rows > most_rows:
                        break
                    if left.penalty < best and left.n_rows >= min_rows:
                        best, best_column, best_end, best_sign = left.penalty, column, i + 1, sign
    if best_column < 0:
        return None
    is_cheap = best_sign * np.asarray(space[best_column, :MISSING_BIN + 1, 0]) < 0
    is_left = np.arange(N_BINS) < best_end
    if n_levels[best_column]:
        is_left &= is_cheap
    is_left[MISSING_BIN] = is_cheap[MISSING_BIN]
    return best, best_column, is_left
