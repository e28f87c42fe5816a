from .rows cimport NodeRows
from .workspace cimport Workspace


cdef int compact_rows(Workspace* work, NodeRows* rows, bint is_small) except -1 nogil
