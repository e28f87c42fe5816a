"""What Python asks of the core's inline rules: a node's answer to a row, an impurity, a limit."""

import numpy as np

from libc.stdint cimport int32_t

from ..tree.buffers cimport records_of
from ..criteria.impurity cimport class_cost, class_term
from ..tree.layout cimport Node, Records
from .multiway cimport least_side_weight
from ..tree.route cimport choose_child
from ..data.state cimport ENTROPY, GINI, Criterion
from ..data.table cimport Table


def mark_outcomes(
    tree,
    Table table not None,
    const Py_ssize_t[::1] nodes not None,
    const Py_ssize_t[::1] outcomes not None,
    float[::1, :] marks not None,
):
    """Set marks[row, i] to whether nodes[i] gives the row outcomes[i], a child or STOP."""
    cdef Records records = records_of(tree)
    cdef const Node* node
    cdef Py_ssize_t i, row
    cdef int32_t decider
    if not (
        table.cells.n_columns == tree.n_features
        and table.cells.n_rows == marks.shape[0]
        and nodes.shape[0] == outcomes.shape[0] == marks.shape[1]
    ):
        raise ValueError("The tree, the table and the questions do not fit each other.")
    for i in range(nodes.shape[0]):
        if not 0 <= nodes[i] < records.n_nodes:
            raise IndexError(f"The tree has no node {nodes[i]}.")
        node = &records.nodes[nodes[i]]
        with nogil:
            for row in range(table.cells.n_rows):
                marks[row, i] = outcomes[i] == choose_child(
                    node, records.splits, records.branches, &table.cells, row, &decider
                )


cdef double impurity_of(Criterion criterion, const double* weights, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, heaviest = 0
    cdef double share, others = 0, other_terms = 0
    for i in range(count):
        if weights[i] > weights[heaviest]:
            heaviest = i
    if weights[heaviest] <= 0:
        return 0.0
    for i in range(count):
        if i != heaviest:
            share = weights[i] / weights[heaviest]  # Squares of the weights could overflow.
            others += share
            other_terms += class_term(criterion, share)
    return class_cost(criterion, 1.0, others, other_terms) / (1.0 + others)


def impurities(str name, const double[::1] weights not None, const Py_ssize_t[::1] sizes not None):
    """The "gini" or "entropy" of each run of class weights. The runs have these sizes."""
    cdef Criterion criterion = {"gini": GINI, "entropy": ENTROPY}[name]
    result = np.zeros(sizes.shape[0])
    cdef double[::1] found = result
    cdef Py_ssize_t run, start = 0
    for run in range(sizes.shape[0]):
        if not 0 <= sizes[run] <= weights.shape[0] - start:
            raise ValueError("The runs do not fit the weights.")
        if sizes[run]:
            found[run] = impurity_of(criterion, &weights[start], sizes[run])
        start += sizes[run]
    return result


def least_side_rows(double n_known, Py_ssize_t n_classes, double min_branch_rows):
    """How many rows C4.5 wants on each side of a threshold."""
    return least_side_weight(n_known, n_classes, min_branch_rows, 1)
