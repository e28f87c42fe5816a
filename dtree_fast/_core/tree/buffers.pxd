# From a `Tree` to pointers to its records.

from ..support.arrays cimport address
from .layout cimport Branch, Node, Records, Split, Value


cdef inline Records records_of(tree) except *:
    """Point at the arrays of `tree`, which must outlive the result."""
    cdef Records records
    records.nodes = <const Node*>address(tree.nodes.view("u1"))
    records.splits = <const Split*>address(tree.splits.view("u1"))
    records.branches = <const Branch*>address(tree.branches.view("u1"))
    records.values = <const Value*>address(tree.values.view("u1"))
    records.n_nodes = len(tree.nodes)
    return records
