from ..support.memory cimport Vector
from .state cimport Plan, Task
from .table cimport Cells


cdef class Job:
    cdef Plan plan
    cdef Task root
    cdef double root_weight
    cdef list arrays
    cdef Vector table_of_terms
    cdef Cells cells  # The table with its coded columns last.
    cdef Vector sources

    cdef object put_coded_last(self, coded)
    cdef const void* pin(self, array, dtype) except? NULL
