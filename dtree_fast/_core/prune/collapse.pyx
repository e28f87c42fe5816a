"""Which subtrees to replace by leaves, given what each node would cost as a leaf."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t

from ..tree.buffers cimport address, records_of
from ..tree.layout cimport Node, Records

import numpy as np

# Costs are long sums, so two that differ by less than this share of their size count as equal.
cdef double rounding = 2.0 ** -38
ROUNDING = rounding


def cheapest(tree, const double[::1] as_leaf, const double[::1] at_node, double margin):
    """Bottom-up, cut each node whose cost as a leaf is at most `margin` above its subtree's.

    A subtree costs `at_node`, plus what its children cost once they are pruned. Returns that
    cost and the marks. Forced splits are never cut.
    """
    cdef Records records = records_of(tree)
    cdef const Node* node
    cdef Py_ssize_t index, child
    costs, marks = np.array(at_node), np.ones(records.n_nodes, np.uint8)
    cdef double[::1] as_subtree = costs
    cdef unsigned char[::1] is_cut = marks
    cdef const unsigned char[::1] is_forced = tree.is_forced.view(np.uint8)
    with nogil:
        for index in reversed(range(records.n_nodes)):
            node = &records.nodes[index]
            for child in range(node.first_child, node.first_child + node.n_children):
                as_subtree[index] += as_leaf[child] if is_cut[child] else as_subtree[child]
            if is_forced[index]:
                is_cut[index] = False
            elif node.n_children:
                is_cut[index] = as_leaf[index] <= as_subtree[index] * (1 + rounding) + margin
    return costs, marks.view(bool)


cdef struct WeakLink:
    # Splits that collapse together, as an entry of a pairing heap with the strongest on top.
    double gain
    int32_t n_leaves  # How many they add.
    int32_t below  # The first of the heaps under this entry, or -1.
    int32_t beside


cdef inline bint is_weaker(const WeakLink* link, const WeakLink* other) noexcept nogil:
    return link.gain * other.n_leaves < other.gain * link.n_leaves


cdef inline int32_t meld(WeakLink* links, int32_t heap, int32_t other) noexcept nogil:
    if heap < 0:
        return other
    if is_weaker(&links[heap], &links[other]):
        heap, other = other, heap
    links[other].beside, links[heap].below = links[heap].below, other
    return heap


cdef inline int32_t pop(WeakLink* links, int32_t heap) noexcept nogil:
    """The heap without its top: meld what was below in pairs, and then the pairs, last first."""
    cdef int32_t rest = links[heap].below, pairs = -1, first, second
    while rest >= 0:
        first, second = rest, links[rest].beside
        rest = -1
        if second >= 0:
            rest = links[second].beside
            first = meld(links, first, second)
        links[first].beside, pairs = pairs, first
    heap = -1
    while pairs >= 0:
        first, pairs = pairs, links[pairs].beside
        links[first].beside = -1
        heap = meld(links, heap, first)
    return heap


def weakest_links(tree, const double[::1] cost):
    """The alpha at which each node stops being an inner node, in O(n log n).

    A split absorbs the stronger links below it, since they cannot outlive it. Alphas are costs
    per leaf and unit of training weight. Returns them, the least that each could be given
    rounding, and each node's parent. A forced split's alpha is infinite.
    """
    cdef Records records = records_of(tree)
    cdef const Node* node
    cdef Py_ssize_t index, child
    cdef int32_t heap
    cdef double divisor, slack, total_weight = records.nodes[0].weight
    cdef WeakLink link
    storage = np.empty(records.n_nodes * sizeof(WeakLink), np.uint8)
    cdef WeakLink* links = <WeakLink*>address(storage)
    results = [np.empty(records.n_nodes, dtype) for dtype in (np.float64, np.float64, np.int32)]
    cdef double[::1] alpha = results[0], least = results[1]
    cdef int32_t[::1] parent = results[2]
    cdef const unsigned char[::1] is_forced = tree.is_forced.view(np.uint8)
    with nogil:
        parent[0] = -1
        for index in reversed(range(records.n_nodes)):
            node = &records.nodes[index]
            link, heap = WeakLink(cost[index], max(node.n_children - 1, 0), -1, -1), -1
            for child in range(node.first_child, node.first_child + node.n_children):
                parent[child] = index
                link.gain -= cost[child]
                if links[child].n_leaves:
                    heap = meld(links, heap, child)
            slack = rounding * cost[index]
            if fabs(link.gain) <= slack:
                link.gain = 0
            while heap >= 0 and not is_weaker(&links[heap], &link):
                link.gain += links[heap].gain
                link.n_leaves += links[heap].n_leaves
                heap = pop(links, heap)
            link.below = heap
            links[index] = link
            alpha[index] = least[index] = 0
            if is_forced[index]:
                alpha[index] = least[index] = INFINITY
            elif link.n_leaves and link.gain > slack:
                divisor = link.n_leaves * total_weight
                alpha[index], least[index] = link.gain / divisor, (link.gain - slack) / divisor
        for index in range(1, records.n_nodes):
            alpha[index] = min(alpha[index], alpha[parent[index]])
            least[index] = min(least[index], least[parent[index]])
    return results
