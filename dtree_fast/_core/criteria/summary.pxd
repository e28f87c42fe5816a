from ..data.node cimport NodeStats
from ..data.workspace cimport Workspace
from ..support.memory cimport Vector


cdef int summarise_node(Workspace* work, NodeStats* node, Vector* values) except -1 nogil
