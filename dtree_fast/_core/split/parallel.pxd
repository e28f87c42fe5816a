from ..data.job cimport Job
from ..support.memory cimport Vector
from .partition cimport Division
from ..data.state cimport Columns, Work
from .surrogates cimport Primary


cdef enum Chore:
    SEARCH
    MIMIC
    PARTITION
    RENUMBER


cdef class Hand:
    cdef Job job
    cdef Work work
    cdef object progress
    cdef double settled_weight
    cdef object team
    cdef list helpers
    cdef Chore chore
    cdef Columns columns
    cdef const Primary* primary
    cdef const Division* division

    cdef int do_columns(self, Chore chore, Columns columns) except -1 nogil
    cdef int do_share(self, Hand lead, Columns columns) except -1 nogil
    cdef int share_out(self) except -1
