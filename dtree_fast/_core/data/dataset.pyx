"""The encoded table, with what is worked out once for all the trees that are grown from it."""

from libc.stdint cimport int32_t
from libc.stdlib cimport free

from ..support.arrays cimport pin
from .table cimport Table

from itertools import accumulate
from threading import Lock

import numpy as np


cdef class Dataset:
    """A dense or CSC table, with the number of levels of each column and of classes of each output.

    If it `is_shared` by several trees, it is sorted or coded once, and each tree takes its own rows.
    """

    def __init__(self, Table table not None, n_levels, n_classes, bint classifies, bint is_shared=False):
        slot_starts = [0, *accumulate(n_classes.tolist())]
        self.arrays, self.is_shared, self.lock = [table], is_shared, Lock()
        self.facts = TableFacts(
            &table.cells, table.cells.n_columns, len(n_classes),
            <const int32_t*>pin(self.arrays, n_levels, np.int32),
            <const Py_ssize_t*>pin(self.arrays, np.array(slot_starts, np.intp), np.intp),
            classifies and len(n_classes) == 1 and slot_starts[1] <= 2,
        )

    def __dealloc__(self):
        free(self.sorted_entries)
        free(self.coded)
