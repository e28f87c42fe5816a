from ..data.workspace cimport Workspace
from ..support.memory cimport Vector
from ..tree.layout cimport Split
from .candidates cimport Candidate


cdef int describe_split(
    const Workspace* work, const Candidate* candidate, Split* split, Vector* branches
) except -1 nogil
