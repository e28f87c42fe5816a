from .rows cimport NodeRows, RowBlock
from .workspace cimport Workspace

cdef enum:
    MAX_VALUES = 32  # A power of two.
    RANKS_PADDING = 32  # So many bytes may be read past the last rank.


cdef int is_mostly_discrete(Workspace* work, const NodeRows* rows) except -1 nogil
cdef int copy_discrete(const Workspace* work, const NodeRows* rows, RowBlock* block) except -1 nogil
cdef int find_discrete(Workspace* work, const NodeRows* rows) except -1 nogil
