# The table that trees are grown from. It never changes, so trees, folds and threads share it.

from libc.stdint cimport int32_t, uint8_t

from .entry cimport Entry
from .table cimport Cells


cdef struct TableFacts:
    const Cells* cells
    Py_ssize_t n_columns
    Py_ssize_t n_outputs
    const int32_t* n_levels  # By column: 0 if it is ordered.
    # A slot is one class of one output, or one numeric output.
    const Py_ssize_t* slot_starts  # Where each output's slots start, and their total.
    bint labels_in_entries  # There is one output, of at most two classes.


cdef class Dataset:
    cdef TableFacts facts
    cdef list arrays
    cdef bint is_shared
    cdef object lock
    # The whole table, sorted or coded. Only a shared dataset has these, once a tree needs them.
    cdef Entry* sorted_entries
    cdef uint8_t* coded
