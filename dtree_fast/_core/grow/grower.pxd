from libc.stdint cimport int32_t

from ..data.rows cimport NodeRows
from ..split.splitter cimport ChosenSplit, Splitter
from ..support.memory cimport Vector
from .records cimport TreeRecords


cdef struct OpenNode:  # A leaf of the tree so far. It holds a use of its block.
    NodeRows rows
    int32_t index


cdef class Grower:
    cdef Splitter splitter
    cdef TreeRecords tree
    cdef Vector waiting  # Open nodes, as a stack.
    cdef OpenNode current
    cdef double root_weight
    cdef readonly list forced_paths  # The children that lead from the root to each forced split.

    cdef int start(self, params, rows) except -1
    cdef int wait(self, const NodeRows* rows, int32_t index) except -1 nogil
    cdef void take_up(self, const OpenNode* node) noexcept nogil
    cdef void let_go(self) noexcept nogil
    cdef void take_next(self) noexcept nogil
    cdef int record(self) except -1 nogil
    cdef int decide(self, ChosenSplit* chosen) except -1 nogil
    cdef int divide(self, const ChosenSplit* chosen) except -1 nogil
    cdef tuple take_tree(self)
    cdef void drop_nodes(self, Vector* nodes) noexcept nogil
