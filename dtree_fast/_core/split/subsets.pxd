from libc.stdint cimport int32_t, uint8_t

from ..data.state cimport Groups, Work


cdef enum Method:
    ANY_SUBSET
    ONE_LEVEL
    DRAWN


cdef double divide_levels(
    Work* work, const Groups* groups, int32_t column, Method method, double floor, uint8_t* choices
) except? -2 nogil
