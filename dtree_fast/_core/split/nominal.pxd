from ..data.node cimport Groups
from ..data.workspace cimport Workspace
from .candidates cimport Candidate


cdef int best_subset(
    Workspace* work, const Groups* groups, double floor, Candidate* candidate
) except -1 nogil
