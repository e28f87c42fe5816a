from ..data.params cimport GrowParams


cdef GrowParams read_params(params, rows, list pinned) except *
