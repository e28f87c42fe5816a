from .dataset cimport Dataset
from .rows cimport NodeRows, RowBlock
from .workspace cimport Workspace


cdef int lay_out_sorted(RowBlock* block, Py_ssize_t n_columns) except -1 nogil
cdef int sort_block(Workspace* work, NodeRows* rows) except -1 nogil
cdef int sort_dataset(Workspace* work, Dataset dataset) except -1
cdef void note_repeats(const Workspace* work, RowBlock* block) noexcept nogil
