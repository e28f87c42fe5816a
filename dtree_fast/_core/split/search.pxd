from ..data.state cimport Columns, Work


cdef int search_columns(Work* work, Columns columns) except -1 nogil
