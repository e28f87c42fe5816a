from ..data.state cimport Candidate, View, Work


cdef int best_subset(Work* work, View* view, double floor, Candidate* candidate) except -1 nogil
