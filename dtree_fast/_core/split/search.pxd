from ..data.node cimport Span
from ..data.workspace cimport Workspace


cdef int search_node(Workspace* work, Span columns) except -1 nogil
