from ..support.memory cimport Vector
from ..data.state cimport Site, Work


cdef struct Ledger:  # The arrays behind a Site.
    Vector targets
    Vector classes
    Vector ranked


cdef int open_ledger(const Work* work, Ledger* ledger, Site* site) except -1 nogil
cdef void close_ledger(Ledger* ledger) noexcept nogil
cdef int summarise(Work* work, Ledger* ledger, Site* site, Vector* values) except -1 nogil
