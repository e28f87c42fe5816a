from .rows cimport NodeRows
from .workspace cimport Workspace


cdef int compact_rows(Workspace* work, NodeRows* rows, bint is_small, bint keeps_codes) except -1 nogil
