from .criterion cimport Criterion


cdef class Deviance(Criterion):
    cdef double explained(self, double weight, double total, double mean) noexcept nogil
    cdef double deviation(self, double mean) noexcept nogil
