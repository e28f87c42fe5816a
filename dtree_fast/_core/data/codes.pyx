"""Give each cell of a column of few values its rank, in one byte. Such columns are never sorted."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..support.hashing cimport hashed
from ..support.memory cimport Vector, release, reserve
from .state cimport CODES_PADDING, MAX_CODES
from .table cimport Column, Table, read

import numpy as np

PADDING = CODES_PADDING

cdef enum:
    CELLS_AT_ONCE = 4096  # So that a row-major table is read from memory once.
    MAX_ROWS_AT_ONCE = 256


cdef struct Vocabulary:  # One column's values, in the order met.
    double values[<int>MAX_CODES]
    uint8_t guesses[256]  # By a value's hash, its code.
    int32_t count  # -1 once the column has a missing value or too many.
    int32_t column


cdef int32_t look_up(Vocabulary* known, double value, int32_t limit) noexcept nogil:
    """The code of a value, which is added if it is new and there is room. Otherwise -1."""
    cdef int32_t code
    for code in range(known.count):
        if known.values[code] == value:
            return code
    if known.count == limit or value != value:
        return -1
    known.values[known.count] = value
    known.count += 1
    return known.count - 1


cdef inline bint code_cells(
    Vocabulary* known, Column source, const Py_ssize_t* rows, Py_ssize_t count, int32_t limit,
    uint8_t* codes, Py_ssize_t width,
) noexcept nogil:
    """Returns whether the column still has few values."""
    cdef Py_ssize_t i
    cdef uint64_t bits
    cdef int32_t code
    cdef double value
    for i in range(count):
        value = read(&source, rows[i])
        memcpy(&bits, &value, 8)
        bits = hashed(bits) >> 56
        code = known.guesses[bits]
        if known.values[code] != value:
            code = look_up(known, value, limit)
            if code < 0:
                return False
            known.guesses[bits] = code
        codes[rows[i] * width] = code
    return True


@cython.final
cdef class Coder:
    """Codes the `columns` of a dense table that have at most `limit` values, none of them missing.

    `origins` lists the rows that count, or is None for all.
    """

    cdef Table table
    cdef const uint32_t[::1] origins
    cdef int32_t limit
    cdef Vector store
    cdef Vocabulary* known
    cdef Py_ssize_t width

    def __init__(self, Table table not None, origins, const Py_ssize_t[::1] columns, int32_t limit):
        cdef Py_ssize_t place
        self.table, self.origins, self.limit = table, origins, min(limit, <int32_t>MAX_CODES)
        self.width = len(columns)
        self.known = <Vocabulary*>reserve(&self.store, self.width, sizeof(Vocabulary))
        memset(self.known, 0, self.width * sizeof(Vocabulary))
        for place in range(self.width):
            self.known[place].column, self.known[place].values[0] = columns[place], NAN

    def __dealloc__(self):
        release(&self.store)

    cdef inline Py_ssize_t origin(self, Py_ssize_t row) noexcept nogil:
        return row if self.origins is None else <Py_ssize_t>self.origins[row]

    def read(self, uint8_t[:, ::1] codes, Py_ssize_t first_row, Py_ssize_t end_row):
        """Write some rows' codes, in the order met, unless `codes` is None. Count the columns left."""
        cdef Py_ssize_t height = max(32, min(<Py_ssize_t>MAX_ROWS_AT_ONCE, CELLS_AT_ONCE // (self.width + 1)))
        cdef Py_ssize_t rows[<int>MAX_ROWS_AT_ONCE]
        cdef Py_ssize_t i, count, place, n_left = 0, width = 0 if codes is None else self.width
        cdef Vocabulary* known
        cdef uint8_t unused
        cdef uint8_t* first = &unused if codes is None else &codes[0, 0]
        with nogil:
            while first_row < end_row:
                count, n_left = min(height, end_row - first_row), 0
                for i in range(count):
                    rows[i] = self.origin(first_row + i)
                for place in range(self.width):
                    known = &self.known[place]
                    if known.count >= 0 and not code_cells(
                        known, self.table.cells.columns[known.column], rows, count, self.limit,
                        first + min(place, width), width,
                    ):
                        known.count = -1
                    n_left += known.count >= 0
                first_row += count
        return n_left

    def narrow(self):
        """Forget the columns that have failed. Codes written so far no longer line up."""
        cdef Py_ssize_t place, width = 0
        for place in range(self.width):
            self.known[width] = self.known[place]
            width += self.known[place].count >= 0
        self.width = width

    def rank(self, uint8_t[:, ::1] codes, Py_ssize_t n_rows):
        """Turn codes into ranks, with the columns of most values first. Returns those, and the counts."""
        cdef Py_ssize_t place, row, code, other
        counts = np.array([self.known[place].count for place in range(self.width)])
        order = np.argsort(-counts, kind="stable")[:np.count_nonzero(counts >= 0)]
        cdef const Py_ssize_t[::1] places = order
        cdef Py_ssize_t n_coded = len(places)
        cdef uint8_t[:, ::1] ranks = np.zeros((n_coded, MAX_CODES), np.uint8)
        cdef uint8_t[::1] met = np.empty(self.width, np.uint8)
        cdef const Vocabulary* known
        cdef uint8_t* line
        with nogil:
            for place in range(n_coded):
                known = &self.known[places[place]]
                for code in range(known.count):
                    for other in range(known.count):
                        ranks[place, code] += known.values[other] < known.values[code]
            for row in range(n_rows):
                line = &codes[self.origin(row), 0]
                memcpy(&met[0], line, self.width)
                for place in range(n_coded):
                    line[place] = ranks[place, met[places[place]]]
        return np.array([self.known[place].column for place in places]), counts[order]
