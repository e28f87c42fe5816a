"""Group rows by the open node that holds them, for Dask."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

import numpy as np

ctypedef fused place:
    uint8_t
    uint16_t
    uint32_t


def group_rows(const place[::1] places, const int32_t[::1] groups, Py_ssize_t n_groups):
    """Each group's rows in order. `groups` gives each place its group, or `n_groups` for none."""
    cdef Py_ssize_t row, group
    sizes = np.zeros(n_groups + 1, np.intp)
    cdef Py_ssize_t[::1] ends = sizes
    with nogil:
        for row in range(places.shape[0]):
            ends[groups[places[row]]] += 1
    starts = np.cumsum(sizes) - sizes
    rows = np.empty(places.shape[0], np.uint32)
    cdef uint32_t[::1] ordered = rows
    ends = starts.copy()
    with nogil:
        for row in range(places.shape[0]):
            group = groups[places[row]]
            ordered[ends[group]] = row
            ends[group] += 1
    return np.split(rows, starts[1:])[:n_groups]
