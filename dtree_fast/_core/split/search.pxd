from ..data.node cimport Columns
from ..data.workspace cimport Workspace


cdef int search_node(Workspace* work, Columns columns) except -1 nogil
