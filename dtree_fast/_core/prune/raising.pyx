"""C4.5's error-based pruning, with subtree raising."""

cimport cython
from libc.math cimport expm1, isnan, log, sqrt
from libc.stdint cimport int32_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from ..tree.buffers cimport address
from .flow cimport (
    Bucket, Entry, Flow, Frame, buckets_of, by_index, by_key, close_flow, divide, enter, leave,
    open_flow, push, tick_if_due, top,
)
from ..tree.layout cimport LEVELS, Branch, Node, Split, Value
from ..support.memory cimport Vector, append, release
from ..data.table cimport DENSE, Cells, Table, read, value_at

import numpy as np

from .collapse import ROUNDING

cdef double rounding = ROUNDING
# In rows: the smaller tree wins unless it is this much worse, and weights this close are equal.
cdef double margin = 0.1 + 1e-6, negligible = 1e-6
MARGIN = margin

cdef enum:
    KEEP
    PRUNE
    RAISE


cdef struct Bound:
    double confidence
    double deviations  # The normal quantile at 1 - confidence.


cdef double estimate(Bound bound, double n, double errors) noexcept nogil:
    """The upper confidence limit of the errors that a leaf makes on `n` rows."""
    cdef double flawless, rate, z = bound.deviations
    if n < negligible:
        return 0
    if bound.confidence > 0.5:
        return errors
    if errors < 1:
        flawless = -n * expm1(log(bound.confidence) / n)
        if errors == 0:
            return flawless
        return errors + flawless + errors * (estimate(bound, n, 1) - 1 - flawless)
    if errors + 0.5 >= n:
        return max(n, errors)
    rate = (errors + 0.5) / n
    return (n * rate + z * z / 2 + z * sqrt(n * rate * (1 - rate) + z * z / 4)) / (1 + z * z / n)


def estimates(const double[::1] n, const double[::1] errors, double confidence, double deviations):
    result = np.empty(n.shape[0])
    cdef double[::1] estimated = result
    cdef Py_ssize_t i
    for i in range(n.shape[0]):
        estimated[i] = estimate(Bound(confidence, deviations), n[i], errors[i])
    return result


cdef struct Tally:
    # What the rows at a node come to. A row is whole if no split can blend it. Whole rows stay
    # where they are when other rows join them, so a trial need not send them down again.
    int32_t origin  # The grown node whose split this is, or -1.
    int32_t is_changed
    int32_t n_rows  # -1 until counted.
    int32_t n_partial
    Py_ssize_t first_whole
    Py_ssize_t n_whole
    double whole_weight
    double weight
    double as_leaf
    double cost  # The sum of the estimates of the leaves below, once pruned.


cdef int load(Vector* vector, array) except -1:
    if len(array):
        memcpy(append(vector, len(array), array.itemsize), address(array.view("u1")), array.nbytes)
    return 0


cdef unload(Vector* vector, dtype):
    array = np.empty(vector.size, dtype)
    if vector.size:
        memcpy(<void*>address(array.ravel().view("u1")), vector.data, array.nbytes)
    return array


cdef void mark_partial(
    const Cells* cells, const Py_ssize_t[::1] features, unsigned char[::1] is_partial
) noexcept nogil:
    cdef Py_ssize_t row, at
    for row in range(cells.n_rows):
        if cells.storage == DENSE:
            for at in range(features.shape[0]):
                is_partial[row] |= isnan(value_at(cells, row, features[at])) != 0
        else:
            for at in range(cells.starts[row], cells.starts[row + 1]):
                is_partial[row] |= isnan(read(&cells.stored, at)) != 0


@cython.final
cdef class Raiser:
    """Prunes a copy of a tree's records, given the rows that it was grown from."""

    cdef object grown, tick
    cdef Table table
    cdef Bound bound
    cdef double rows_per_weight
    cdef const int32_t[::1] labels
    cdef unsigned char[::1] is_partial
    cdef bint has_partial
    cdef const unsigned char[::1] is_forced
    cdef Flow flow, trial
    cdef Vector nodes, splits, branches, values, tallies, wholes
    cdef Py_ssize_t raised_depth  # Of the highest open frame that was raised, or 0.
    # A sum of class weights, which lists the classes that it holds.
    cdef double[::1] amounts
    cdef int32_t[::1] present
    cdef Py_ssize_t n_present
    cdef double[:, ::1] compared
    cdef signed char[::1] decisions

    def __init__(self, tree, sample, rows_per_weight, confidence, deviations, tick):
        self.grown, self.tick, self.table = tree, tick, sample.table.by_rows()
        self.bound, self.rows_per_weight = Bound(confidence, deviations), rows_per_weight
        self.labels = np.ascontiguousarray(sample.targets[:, 0])
        self.amounts = np.zeros(tree.max_n_classes)
        self.present = np.zeros(tree.max_n_classes + 1, np.int32)
        self.is_partial = np.zeros(self.table.cells.n_rows, np.uint8)
        if tree.blends:
            features = np.flatnonzero(np.bincount(tree.splits["feature"]))
            mark_partial(&self.table.cells, features, self.is_partial)
        self.has_partial, self.is_forced = np.any(self.is_partial), tree.is_forced.view(np.uint8)
        load(&self.nodes, tree.nodes)
        load(&self.splits, tree.splits)
        load(&self.branches, tree.branches)
        load(&self.values, tree.values)
        open_flow(&self.flow, &self.table.cells)
        open_flow(&self.trial, &self.table.cells)
        cdef Tally* tallies = <Tally*>append(&self.tallies, self.nodes.size, sizeof(Tally))
        cdef Py_ssize_t i, count = 0
        for i in range(self.nodes.size):
            tallies[i] = Tally(i, False, -1, 0, 0, 0, 0, 0, 0, 0)
        cdef const double[:] weights = sample.weights
        cdef double weight
        for i in range(self.table.cells.n_rows):
            weight = 1 if weights is None else weights[i]
            if weight > 0:
                self.flow.entries[count] = Entry(i, 0, weight)
                count += 1
        push(&self.flow, 0, 0, count)

    def __dealloc__(self):
        close_flow(&self.flow)
        close_flow(&self.trial)
        release(&self.nodes)
        release(&self.splits)
        release(&self.branches)
        release(&self.values)
        release(&self.tallies)
        release(&self.wholes)

    def prune(self):
        """Return the records, in no order and with stale impurities, and two things for each:
        the grown node that it stands for, and whether its rows changed. Then, for each grown
        node, the three estimates that were last compared, and the decision.
        """
        self.compared = compared = np.zeros((self.nodes.size, 3))
        self.decisions = decisions = np.zeros(self.nodes.size, np.int8)
        with nogil:
            while self.flow.frames.size:
                tick_if_due(&self.flow, self.tick)
                self.advance(top(&self.flow))
        records = (
            unload(&self.nodes, self.grown.nodes.dtype),
            unload(&self.splits, self.grown.splits.dtype),
            unload(&self.branches, self.grown.branches.dtype),
            unload(&self.values, self.grown.values.dtype),
        )
        fields = unload(&self.tallies, (np.int32, sizeof(Tally) // sizeof(int32_t)))
        return records, fields[:, 0], fields[:, 1] != 0, compared, decisions

    cdef inline Node* node(self, Py_ssize_t index) noexcept nogil:
        return <Node*>self.nodes.data + index

    cdef inline Tally* tally(self, Py_ssize_t index) noexcept nogil:
        return <Tally*>self.tallies.data + index

    cdef int advance(self, Frame* frame) except -1 nogil:
        """Take one step of the walk: open a node, enter its next child, or close it."""
        cdef Tally* tally = self.tally(frame.node)
        if frame.n_buckets == 0:
            # Raising only adds rows, so as many whole rows as before are the same rows.
            if tally.n_rows != frame.count or tally.n_partial:
                self.count(frame)
                if self.node(frame.node).n_children:
                    return self.open(frame)
        elif frame.n_entered < frame.n_buckets:
            return enter(&self.flow, self.node(frame.node).first_child + frame.n_entered)
        elif self.decide(frame) == RAISE:
            self.raised_depth = self.raised_depth or self.flow.frames.size
            return self.open(frame)
        if self.raised_depth == self.flow.frames.size:
            self.raised_depth = 0
        leave(&self.flow, True)
        return 0

    cdef inline void add(self, int32_t label, double weight) noexcept nogil:
        self.present[self.n_present] = label
        self.n_present += self.amounts[label] == 0 and weight > 0
        self.amounts[label] += weight

    cdef Py_ssize_t write_sum(self, Vector* values) except -1 nogil:
        """Append the sum of class weights to `values`, and return where it starts."""
        cdef Value* written = <Value*>append(values, self.n_present, sizeof(Value))
        cdef Py_ssize_t i
        for i in range(self.n_present):
            written[i] = Value(self.amounts[self.present[i]], self.present[i])
        return values.size - self.n_present

    cdef double sum_weight(self) noexcept nogil:
        cdef double weight = 0
        cdef Py_ssize_t i
        for i in range(self.n_present):
            weight += self.amounts[self.present[i]]
        return weight

    cdef double settle_sum(self) noexcept nogil:
        """Empty the sum of class weights, and return its estimate as a leaf."""
        cdef double most = 0, errors = 0, amount
        cdef Py_ssize_t i
        for i in range(self.n_present):
            amount = self.amounts[self.present[i]] * self.rows_per_weight
            errors, most = errors + min(most, amount), max(most, amount)
            self.amounts[self.present[i]] = 0
        self.n_present = 0
        return estimate(self.bound, most + errors, errors)

    cdef int count(self, const Frame* frame) except -1 nogil:
        cdef const Entry* entries = self.flow.entries + frame.start
        cdef Tally* tally = self.tally(frame.node)
        cdef Node* node = self.node(frame.node)
        cdef Py_ssize_t i, row
        tally.n_rows, tally.n_partial = frame.count, 0
        if self.raised_depth or self.has_partial:
            for i in range(frame.count):
                row = entries[i].row
                tally.n_partial += self.is_partial[row]
                self.add(self.labels[row], entries[i].weight * (1 - self.is_partial[row]))
        else:  # The grower has counted these rows.
            for i in range(node.first_value, node.first_value + node.n_values):
                self.add((<Value*>self.values.data)[i].slot, (<Value*>self.values.data)[i].amount)
        tally.first_whole, tally.n_whole = self.write_sum(&self.wholes), self.n_present
        tally.whole_weight = self.sum_weight()
        for i in range(frame.count if tally.n_partial else 0):
            row = entries[i].row
            self.add(self.labels[row], entries[i].weight * self.is_partial[row])
        tally.weight = self.sum_weight()
        if self.raised_depth:
            tally.is_changed = True
            qsort(&self.present[0], self.n_present, sizeof(int32_t), by_index)
            node.first_value, node.n_values = self.write_sum(&self.values), self.n_present
            node.n_rows, node.weight = frame.count, tally.weight
        tally.cost = tally.as_leaf = self.settle_sum()
        return 0

    cdef int divide_rows(self, Flow* flow, bint with_wholes) except -1 nogil:
        """Divide the top frame, and share its blended rows out as the known ones fall."""
        cdef Frame* frame = top(flow)
        cdef const Node* node = self.node(frame.node)
        divide(flow, node, <Split*>self.splits.data, <Branch*>self.branches.data)
        cdef Bucket* buckets = buckets_of(flow, frame)
        cdef double known = 0
        cdef Py_ssize_t child
        if frame.n_blended == 0:
            return 0
        for child in range(frame.n_buckets):
            if with_wholes and child < node.n_children:
                buckets[child].weight += self.tally(node.first_child + child).whole_weight
            known += buckets[child].weight
        for child in range(frame.n_buckets):
            buckets[child].share = buckets[child].weight / known if known else 1.0 / frame.n_buckets
        return 0

    cdef int open(self, Frame* frame) except -1 nogil:
        self.divide_rows(&self.flow, False)
        if frame.n_buckets > self.node(frame.node).n_children:
            self.add_leaves(frame)
        if self.raised_depth:
            self.tally(frame.node).is_changed = True
            self.find_neighbours(frame)
        return 0

    cdef int add_leaves(self, const Frame* frame) except -1 nogil:
        """Give a leaf to each value that raising brought to a split without a branch for it."""
        cdef Node old = self.node(frame.node)[0]
        cdef Split* split = <Split*>self.splits.data + old.first_split
        cdef Py_ssize_t child, row, first = self.nodes.size, first_branch = self.branches.size
        cdef double value
        # Siblings are adjacent, and so are branches, so the old ones move to the end too.
        cdef Node* nodes = <Node*>append(&self.nodes, frame.n_buckets, sizeof(Node))
        cdef Tally* tallies = <Tally*>append(&self.tallies, frame.n_buckets, sizeof(Tally))
        cdef Branch* branches = <Branch*>append(&self.branches, split.n_branches, sizeof(Branch))
        memset(nodes, 0, frame.n_buckets * sizeof(Node))
        memcpy(nodes, self.node(old.first_child), old.n_children * sizeof(Node))
        memcpy(tallies, self.tally(old.first_child), old.n_children * sizeof(Tally))
        for child in range(split.n_branches):
            branches[child] = (<Branch*>self.branches.data)[split.first_branch + child]
        for child in range(old.n_children, frame.n_buckets):
            tallies[child] = Tally(-1, True, -1, 0, 0, 0, 0, 0, 0, 0)
            row = self.flow.entries[buckets_of(&self.flow, frame)[child].start].row
            value = value_at(self.flow.cells, row, split.feature)
            if isnan(value):
                split.on_missing = child
            else:
                (<Branch*>append(&self.branches, 1, sizeof(Branch)))[0] = Branch(value, child)
        split.first_branch, split.n_branches = first_branch, self.branches.size - first_branch
        qsort(<Branch*>self.branches.data + first_branch, split.n_branches, sizeof(Branch), by_key)
        self.node(frame.node).first_child, self.node(frame.node).n_children = first, frame.n_buckets
        return 0

    cdef void find_neighbours(self, const Frame* frame) noexcept nogil:
        """Update the values next to each of the node's thresholds."""
        cdef const Node* node = self.node(frame.node)
        cdef Split* split
        cdef Py_ssize_t rank, i
        cdef double value
        for rank in range(node.n_splits):
            split = <Split*>self.splits.data + node.first_split + rank
            for i in range(frame.start, frame.start + frame.count * (split.kind < LEVELS)):
                value = value_at(self.flow.cells, self.flow.entries[i].row, split.feature)
                if (split.low < value) & (value <= split.threshold):
                    split.low = value
                if (split.threshold < value) & (value < split.high):
                    split.high = value

    cdef int decide(self, const Frame* frame) except -1 nogil:
        cdef Node* node = self.node(frame.node)
        cdef Tally* tally = self.tally(frame.node)
        cdef Py_ssize_t child, largest = 0
        cdef double as_subtree = 0, as_raised = tally.as_leaf, most = 0
        cdef int decision = KEEP
        for child in range(node.first_child, node.first_child + node.n_children):
            as_subtree += self.tally(child).cost
            if (most - self.tally(child).weight) * self.rows_per_weight < negligible:
                largest, most = child, self.tally(child).weight
        if self.node(largest).n_children:
            as_raised = self.try_raising(frame, largest)
        if self.is_forced[tally.origin]:
            decision = KEEP
        elif tally.as_leaf <= min(as_subtree, as_raised) * (1 + rounding) + margin:
            decision = PRUNE
        elif as_raised <= as_subtree * (1 + rounding) + margin:
            decision = RAISE
        self.compared[tally.origin, 0] = tally.as_leaf
        self.compared[tally.origin, 1] = as_subtree
        self.compared[tally.origin, 2] = as_raised
        self.decisions[tally.origin] = decision
        cdef Node raised = self.node(largest)[0]
        tally.cost = as_subtree
        if decision == PRUNE:
            node.n_children, tally.cost = 0, tally.as_leaf
        elif decision == RAISE:
            node.first_child, node.n_children = raised.first_child, raised.n_children
            node.first_split, node.n_splits = raised.first_split, raised.n_splits
            node.fallback, tally.origin = raised.fallback, self.tally(largest).origin
        return decision

    cdef double try_raising(self, const Frame* parent, Py_ssize_t largest) except -1 nogil:
        """The estimate of the largest child's subtree, were it to take all its parent's rows."""
        cdef Flow* trial = &self.trial
        cdef Py_ssize_t rank = largest - self.node(parent.node).first_child
        cdef Bucket own = buckets_of(&self.flow, parent)[rank]
        cdef const Entry* entries = self.flow.entries
        cdef const Node* node
        cdef Frame* frame
        cdef Py_ssize_t i, count = 0, own_end = own.start + own.count
        cdef double total = 0
        cdef bint skips_own = self.tally(largest).n_partial == 0
        i = parent.start
        while i < parent.start + parent.count:
            if i == own.start and skips_own and own.count:
                i = own_end
                continue
            trial.entries[count] = Entry(entries[i].row, 0, entries[i].weight)
            count += (i < own.start) | (i >= own_end) | self.is_partial[entries[i].row]
            i += 1
        push(trial, largest, 0, count)
        while trial.frames.size:
            tick_if_due(trial, self.tick)
            frame = top(trial)
            if frame.n_entered < frame.n_buckets:
                node = self.node(frame.node)
                # A value without a branch would get a new leaf, which is node -1 here.
                i = node.first_child + frame.n_entered if frame.n_entered < node.n_children else -1
                enter(trial, i)
            elif frame.n_buckets:
                leave(trial, False)
            elif frame.node < 0 or self.node(frame.node).n_children == 0:
                total += self.try_leaf(frame)
                leave(trial, False)
            elif frame.count or self.tally(frame.node).n_partial:
                self.divide_rows(trial, True)
            else:
                total += self.tally(frame.node).cost
                leave(trial, False)
        return total

    cdef double try_leaf(self, const Frame* frame) noexcept nogil:
        cdef const Value* wholes = <const Value*>self.wholes.data
        cdef const Tally* tally
        cdef Py_ssize_t i
        if frame.node >= 0:
            tally = self.tally(frame.node)
            if frame.count == 0 and tally.n_partial == 0:
                return tally.cost
            for i in range(tally.first_whole, tally.first_whole + tally.n_whole):
                self.add(wholes[i].slot, wholes[i].amount)
        for i in range(frame.start, frame.start + frame.count):
            self.add(self.labels[self.trial.entries[i].row], self.trial.entries[i].weight)
        return self.settle_sum()
