from .rows cimport NodeRows, RowBlock
from .workspace cimport Workspace

cdef enum:
    MAX_VALUES = 32  # A power of two.
    RANKS_PADDING = 32  # So many bytes may be read past the last rank.


cdef int has_mostly_few_values(Workspace* work, const NodeRows* rows) except -1 nogil
cdef int copy_counted(const Workspace* work, const NodeRows* rows, RowBlock* block) except -1 nogil
cdef int count_few_values(Workspace* work, const NodeRows* rows) except -1 nogil
