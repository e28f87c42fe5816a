from .layout cimport Records
from .packed cimport Packing


cdef int write_remainder(Records tree, Packing* packing) except -1 nogil
cdef bint read_remainder(
    Records tree, Py_ssize_t n_splits, Py_ssize_t n_branches, Py_ssize_t n_values, Packing* packing
) except -1 nogil
