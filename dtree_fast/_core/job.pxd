from .memory cimport Vector
from .state cimport Plan, Task


cdef class Job:
    cdef Plan plan
    cdef Task root
    cdef double root_weight
    cdef list arrays
    cdef Vector table_of_terms

    cdef const void* pin(self, array, dtype) except? NULL
