"""The steps of growth that are needed apart when each machine holds only some columns."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..tree.buffers cimport address, records_of
from ..split.choice cimport choose
from ..split.parallel cimport SEARCH, Hand
from .queue cimport Decision, pop_decision, push_decision
from ..data.job cimport Job
from ..tree.layout cimport Node, Records
from ..support.memory cimport Vector, release, reserve
from ..tree.midpoint cimport midpoint
from ..data.state cimport CANDIDATES, Candidate, Columns, Entry, Plan, Site, Work
from ..criteria.summary cimport Ledger, close_ledger, open_ledger, summarise

import numpy as np

from ..data.job import SELECTIONS

ctypedef fused place:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    BATCH = 1024


@cython.final
cdef class Scout(Hand):
    """Searches a job's columns at its root, and leaves the choice to `choose_column`."""

    cdef Site site
    cdef Ledger ledger
    cdef Vector values

    def __init__(self, Job job not None, progress):
        Hand.__init__(self, job, progress)
        open_ledger(&self.work, &self.ledger, &self.site)

    def __dealloc__(self):
        close_ledger(&self.ledger)
        release(&self.values)

    def search(self, int32_t first_column):
        """The node's weight, its tolerance, and the bytes of its candidates."""
        cdef const Plan* plan = &self.job.plan
        cdef Vector* found = &self.work.scratch[<int>CANDIDATES]
        cdef Py_ssize_t i
        self.work.site, self.site.task = &self.site, self.job.root
        with nogil:
            summarise(&self.work, &self.ledger, &self.site, &self.values)
            if not self.site.is_pure and self.site.task.n_rows >= plan.min_split_rows:
                self.do_columns(SEARCH, Columns(NULL, 0, plan.n_columns))
        cdef Candidate* candidates = <Candidate*>reserve(found, found.size, sizeof(Candidate))
        for i in range(found.size):
            candidates[i].column += first_column
            candidates[i].order += first_column
            candidates[i].proposals = NULL
        raw = (<char*>candidates)[:found.size * sizeof(Candidate)]
        return self.site.weight, self.site.tolerance, raw


def choose_column(rules, double weight, double tolerance, bytes candidates not None):
    """The winner among all scouts' candidates for one node, joined in column order, or -1."""
    cdef Plan plan
    cdef Site site
    cdef Work work
    cdef Vector* found = &work.scratch[<int>CANDIDATES]
    memset(&plan, 0, sizeof(Plan))
    memset(&site, 0, sizeof(Site))
    memset(&work, 0, sizeof(Work))
    plan.selection, plan.min_score = SELECTIONS.index(rules.selection), rules.min_score
    site.weight, site.tolerance, work.plan, work.site = weight, tolerance, &plan, &site
    found.size = <size_t>len(candidates) // sizeof(Candidate)
    reserve(found, found.size, sizeof(Candidate))
    memcpy(found.data, <const char*>candidates, found.size * sizeof(Candidate))
    cdef const Candidate* best = choose(&work)
    cdef int32_t column = best.column if best != NULL else -1
    release(found)
    return column


def group_rows(const place[::1] places, const int32_t[::1] groups, Py_ssize_t n_groups):
    """Each group's rows in order. `groups` gives each place its group, or `n_groups` for none."""
    cdef Py_ssize_t row, group
    sizes = np.zeros(n_groups + 1, np.intp)
    cdef Py_ssize_t[::1] ends = sizes
    with nogil:
        for row in range(places.shape[0]):
            ends[groups[places[row]]] += 1
    starts = np.cumsum(sizes) - sizes
    rows = np.empty(places.shape[0], np.uint32)
    cdef uint32_t[::1] ordered = rows
    ends = starts.copy()
    with nogil:
        for row in range(places.shape[0]):
            group = groups[places[row]]
            ordered[ends[group]] = row
            ends[group] += 1
    return np.split(rows, starts[1:])[:n_groups]


@cython.final
cdef class Dealer:
    """Deals sorted columns out to nodes, each of which numbers its own rows from 0.

    `members` holds each node's rows. A row's seat tells both its node and its number there, so an
    entry costs one distant read. Each node's seats start on a new page, and page 0 takes the rows
    of no node.
    """

    cdef uint32_t[::1] seats
    cdef uint32_t[::1] first_seats
    cdef int32_t[::1] page_owners
    cdef int page_bits
    cdef list sizes

    def __init__(self, members, Py_ssize_t n_rows):
        cdef const uint32_t[::1] rows
        cdef Py_ssize_t node, i
        self.sizes = [len(node_rows) for node_rows in members]
        self.page_bits = max((n_rows // (len(members) + 1)).bit_length() - 1, 0)
        pages = np.append(1, -(-np.array(self.sizes, np.intp) >> self.page_bits))
        self.first_seats = ((np.cumsum(pages) - pages) << self.page_bits).astype(np.uint32)
        self.page_owners = np.repeat(np.arange(len(pages), dtype=np.int32), pages)
        self.seats = np.zeros(n_rows, np.uint32)
        for node, rows in enumerate(members, 1):
            with nogil:
                for i in range(rows.shape[0]):
                    self.seats[rows[i]] = self.first_seats[node] + i

    def deal(self, const uint64_t[:, ::1] columns):
        """For each node, its entries of these columns, in the same order."""
        if columns.shape[1] != self.seats.shape[0]:
            raise ValueError("The columns and the nodes are not of the same table.")
        hands = [np.empty((columns.shape[0], size), np.uint64) for size in self.sizes]
        cdef Vector vector = Vector(NULL, 0, 0)
        cdef Entry** ends = <Entry**>reserve(&vector, len(hands) + 1, sizeof(Entry*))
        cdef Entry discarded
        cdef Py_ssize_t column, node
        try:
            ends[0] = &discarded
            for node, hand in enumerate(hands, 1):
                ends[node] = <Entry*>address(hand.reshape(-1).view("u1"))
            with nogil:
                for column in range(columns.shape[0]):
                    self.deal_column(<const Entry*>&columns[column, 0], ends)
        finally:
            release(&vector)
        return hands

    cdef void deal_column(self, const Entry* entries, Entry** ends) noexcept nogil:
        cdef const uint32_t* seats = &self.seats[0]
        cdef const uint32_t* first_seats = &self.first_seats[0]
        cdef const int32_t* page_owners = &self.page_owners[0]
        cdef uint32_t batch[<int>BATCH]
        cdef Py_ssize_t i, count, n_left = self.seats.shape[0], node
        cdef int page_bits = self.page_bits
        cdef Entry* end
        while n_left:
            count = min(n_left, <Py_ssize_t>BATCH)
            for i in range(count):  # On their own, these reads overlap.
                batch[i] = seats[entries[i].row]
            for i in range(count):
                node = page_owners[batch[i] >> page_bits]
                end = ends[node]
                ends[node] = end + (node > 0)
                end[0] = Entry(batch[i] - first_seats[node], entries[i].key)
            entries += count
            n_left -= count


def midpoints(const double[:] lows, const double[:] highs):
    """The threshold between each pair of neighbours. An infinite `high` tests for presence."""
    result = np.empty(lows.shape[0])
    cdef double[::1] thresholds = result
    cdef Py_ssize_t i
    for i in range(lows.shape[0]):
        thresholds[i] = midpoint(lows[i], highs[i]) if highs[i] < INFINITY else INFINITY
    return result


cdef int queue_split(Vector* heap, const Records* records, int32_t index, int32_t turn) except -1:
    """Ties go by `turn`, the number that the grower would give the node. `task.start` holds `index`."""
    cdef Decision decision
    memset(&decision, 0, sizeof(Decision))
    if records.nodes[index].n_children == 0:
        return 0
    decision.split = records.splits[records.nodes[index].first_split]
    decision.tolerance = decision.split.agreement
    decision.task.node, decision.task.start = turn, index
    return push_decision(heap, &decision)


def keep_best_first(tree, Py_ssize_t max_leaves):
    """Mark the nodes that best-first growth would split, in a tree that has at least those.

    The tree must be unscaled, and grown with `Grower.notes_tolerances`.
    """
    cdef Records records = records_of(tree)
    cdef Vector heap = Vector(NULL, 0, 0)
    cdef Py_ssize_t n_leaves = 1, n_nodes = 1, index, child
    cdef const Node* node
    result = np.zeros(records.n_nodes, bool)
    cdef uint8_t[::1] is_split = result.view("u1")
    try:
        queue_split(&heap, &records, 0, 0)
        while heap.size and n_leaves < max_leaves:
            index = pop_decision(&heap).task.start
            node = &records.nodes[index]
            if n_leaves + node.n_children - 1 > max_leaves:
                continue
            is_split[index] = True
            for child in range(node.n_children):
                queue_split(&heap, &records, node.first_child + child, n_nodes + child)
            n_leaves += node.n_children - 1
            n_nodes += node.n_children
    finally:
        release(&heap)
    return result
