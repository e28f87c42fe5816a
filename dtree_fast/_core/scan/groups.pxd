from ..data.node cimport ColumnView, Groups
from ..data.workspace cimport Workspace


cdef int group_view(Workspace* work, ColumnView* view, Groups* result) except -1 nogil
