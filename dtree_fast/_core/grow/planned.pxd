from .grower cimport Grower


cdef Py_ssize_t follow_plan(Grower grower, params) except -1
