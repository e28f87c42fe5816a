from ..tree.layout cimport Branch, Node, Split
from ..support.memory cimport Vector
from ..data.state cimport Candidate, Plan, Work


cdef struct Output:  # The records of the tree so far.
    Vector nodes
    Vector splits
    Vector branches
    Vector values


cdef int expect_splits(Output* output, const Plan* plan, Py_ssize_t n_rows) except -1 nogil
cdef Py_ssize_t add_nodes(Output* output, Py_ssize_t count) except -1 nogil
cdef int write_split(
    const Work* work, const Candidate* candidate, Output* output, Split* split
) except -1 nogil
cdef void read_thresholds(const Plan* plan, Output* output) noexcept nogil
cdef tuple take_arrays(Output* output)
cdef void release_output(Output* output) noexcept nogil


cdef inline Node* node_at(const Output* output, Py_ssize_t index) noexcept nogil:
    return <Node*>output.nodes.data + index


cdef inline Branch* branches_of(const Output* output) noexcept nogil:
    return <Branch*>output.branches.data
