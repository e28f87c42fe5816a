"""Encoded columns as the kernels see them, without a copy."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t

from ..tree.buffers cimport address
from ..support.memory cimport release, reserve

import numpy as np

cdef object ndarray = np.ndarray, FLOAT32 = np.dtype("f4"), FLOAT64 = np.dtype("f8")


cdef Py_ssize_t describe(array, int n_dimensions, Column* column) except? -1:
    """Fill `column` from the first axis of a float array, and return the last axis's stride."""
    cdef Py_buffer view
    dtype = array.dtype
    if (dtype != FLOAT64 and dtype != FLOAT32) or array.ndim != n_dimensions:
        raise TypeError(f"A Table takes {n_dimensions}-D float32 or float64 arrays.")
    if not array.flags.aligned:
        raise TypeError("A Table takes aligned arrays.")
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    column[0] = Column(<const char*>view.buf, view.strides[0], view.itemsize == 8)
    cdef Py_ssize_t last_stride = view.strides[n_dimensions - 1]
    PyBuffer_Release(&view)
    return last_stride


cdef enum:  # What a run of cells holds.
    HAS_NAN = 1
    HAS_INFINITY = 2


cdef int oddities(Column column, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t carries = 0
    cdef uint64_t wide_carries = 0
    cdef bint any_nan = False, any_infinity = False
    cdef double value
    # An exponent of all ones carries into the sign bit. These loops vectorise.
    if column.stride == 4 and not column.wide:
        for i in range(count):
            carries |= ((<const uint32_t*>column.data)[i] & 0x7F800000U) + 0x00800000U
        if carries >> 31 == 0:
            return 0
        carries = 0
        for i in range(count):
            carries |= (<const uint32_t*>column.data)[i] << 1 == 0xFF000000U
        return HAS_NAN | (HAS_INFINITY if carries else 0)
    if column.stride == 8 and column.wide:
        for i in range(count):
            wide_carries |= ((<const uint64_t*>column.data)[i] & 0x7FF0000000000000ULL) + (1ULL << 52)
        if wide_carries >> 63 == 0:
            return 0
    for i in range(count):
        value = read(&column, i)
        any_nan |= value != value
        any_infinity |= abs(value) == INFINITY
    return HAS_NAN * any_nan | HAS_INFINITY * any_infinity


cdef class Table:
    """Float columns, with NaN for missing and level codes for categories.

    `data` is a 2-D array, a list of equally long 1-D arrays, or a valid CSR or CSC matrix
    in canonical format. Values are aligned, native float32 or float64, with any strides.
    """

    def __init__(self, data):
        cdef Column* columns
        cdef Py_ssize_t j
        self.data = data
        if isinstance(data, list):
            self.cells.n_rows, self.cells.n_columns = len(data[0]), len(data)
        else:
            self.cells.n_rows, self.cells.n_columns = data.shape
        if not isinstance(data, (list, ndarray)):
            self.cells.storage = {"csr": BY_ROWS, "csc": BY_COLUMNS}[data.format]
            self.index_arrays = starts, indices = (
                np.ascontiguousarray(data.indptr, np.int64),
                np.ascontiguousarray(data.indices, np.int32),
            )
            self.cells.starts = <const int64_t*>address(starts.view("u1"))
            self.cells.indices = <const int32_t*>address(indices.view("u1"))
            describe(data.data, 1, &self.cells.stored)
            return
        columns = <Column*>reserve(&self.columns, self.cells.n_columns, sizeof(Column))
        self.cells.columns = columns
        if isinstance(data, list):
            for j in range(self.cells.n_columns):
                describe(data[j], 1, &columns[j])
                if len(data[j]) != self.cells.n_rows:
                    raise ValueError("The columns of a Table must be equally long.")
            return
        self.cells.is_matrix = True
        self.cells.column_stride = describe(data, 2, columns)
        for j in range(1, self.cells.n_columns):
            columns[j] = columns[0]
            columns[j].data += j * self.cells.column_stride

    def __dealloc__(self):
        release(&self.columns)

    def __reduce__(self):
        return Table, (self.data,)

    @property
    def n_rows(self):
        return self.cells.n_rows

    @property
    def n_columns(self):
        return self.cells.n_columns

    @property
    def is_sparse(self):
        return self.cells.storage != DENSE

    def by_rows(self):
        """The same table, as CSR if it is sparse."""
        return Table(self.data.tocsr()) if self.cells.storage == BY_COLUMNS else self

    def by_columns(self):
        """The same table, as CSC if it is sparse."""
        return Table(self.data.tocsc()) if self.cells.storage == BY_ROWS else self

    def column(self, index):
        """One column as a dense 1-D array."""
        if self.cells.storage != DENSE:
            return self.data[:, [index]].toarray().ravel()
        return self.data[:, index] if self.cells.is_matrix else self.data[index]

    def take(self, rows):
        """A table of the rows that an index array or a slice selects."""
        if isinstance(self.data, list):
            return Table([column[rows] for column in self.data])
        taken = self.data[rows]
        if self.cells.storage != DENSE:
            taken.sort_indices()
        return Table(taken)

    def incomplete_columns(self):
        """The columns with a missing value. After `has_infinity`, this is free if there are none."""
        cdef Py_ssize_t start, j
        cdef Column run
        if self.cells.lacks_nan:
            return []
        if self.cells.storage != DENSE:
            entries = self.data.tocoo()
            return np.unique(entries.col[np.isnan(entries.data)]).tolist()
        cdef bytearray found = bytearray(self.cells.n_columns)
        cdef char* is_found = found
        for start in range(0, self.cells.n_rows, 256):  # So that a row-major table is read once.
            for j in range(self.cells.n_columns):
                run = self.cells.columns[j]
                run.data += start * run.stride
                if not is_found[j]:
                    is_found[j] = oddities(run, min(256, self.cells.n_rows - start)) & HAS_NAN
        return np.flatnonzero(found).tolist()

    def has_infinity(self):
        cdef Cells* cells = &self.cells
        cdef Column flat = cells.stored if cells.storage != DENSE else cells.columns[0]
        cdef Py_ssize_t j, row_stride = flat.stride
        cdef int found = 0
        if cells.storage != DENSE:
            found = oddities(flat, len(self.data.data))
        elif cells.is_matrix and cells.column_stride == (8 if flat.wide else 4):
            flat.stride = cells.column_stride
            if row_stride == flat.stride * cells.n_columns:
                found = oddities(flat, cells.n_rows * cells.n_columns)
            else:
                for j in range(cells.n_rows):
                    flat.data = cells.columns[0].data + j * row_stride
                    found |= oddities(flat, cells.n_columns)
        else:
            for j in range(cells.n_columns):
                found |= oddities(cells.columns[j], cells.n_rows)
        cells.lacks_nan = not found
        return found & HAS_INFINITY != 0
