"""The answers of chosen nodes to every row, whether or not it reaches them."""

from libc.stdint cimport int32_t

from ..data.table cimport Table
from .buffers cimport records_of
from .layout cimport Node, Records
from .route cimport choose_child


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
