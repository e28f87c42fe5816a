from ..data.state cimport Columns, Work


cdef int search_coded(Work* work, Columns columns) except -1 nogil
