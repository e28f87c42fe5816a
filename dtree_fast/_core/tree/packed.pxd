# A binary tree as a forest holds it. `steps` and the arrays beside them are all that prediction
# reads, and `remainder` adds what it takes to restore the tree's records exactly.

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from .layout cimport Records
from ..support.memory cimport Vector


cdef enum:  # The parts of `ForestStep.column`.
    COLUMN_MASK = (1 << 26) - 1
    HAS_BITS = 1 << 26  # `test.bits` has a bit for each code below 63, and the last for all others.
    HAS_LIST = 1 << 27  # `test.levels` lists the codes that do not go where unlisted ones do.
    UNLISTED_GO_RIGHT = 1 << 28
    ASKS = 1 << 29  # Only the records can tell, as with surrogates.
    NAN_GOES_RIGHT = 1 << 30

cdef struct LevelList:
    uint32_t first
    uint32_t count

cdef union ForestTest:
    double threshold
    uint64_t bits
    LevelList levels

cdef struct ForestStep:
    # At a leaf, a NaN that no value exceeds. Its low 32 bits are the leaf's place in `answers`, or
    # if bit 32 is set, its only class.
    ForestTest test
    uint32_t column
    uint32_t to_children  # How far on the first child is. 0 at a leaf.

cdef struct Packing:
    Vector steps
    Vector levels
    Vector answers  # The leaves' predictions or class shares,
    Vector slots  # and each share's slot. A leaf's last is stored as ~slot.
    Vector remainder
    Records records  # Only if a step asks.
    uint32_t all_flags
    int32_t n_outputs
    bint is_classifier
    double mean_depth
    double largest_answer


@cython.final
cdef class PackedTree:
    cdef Packing packing
    cdef object records
    cdef readonly tuple counts
    cdef readonly object extras
