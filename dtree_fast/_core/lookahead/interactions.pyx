"""Find the two features that interact most at a node. Neither need gain anything alone, as in XOR."""

from libc.stdint cimport int16_t, int32_t, uint8_t, uint32_t

from .nodes cimport Node, Nodes

import numpy as np

cdef enum:  # So that a sum of products of two signs and a residual fits 32 bits.
    MOST_ROWS = 1024
    SIGN_UNIT = 64
    RESIDUAL_UNIT = 127
    FEWEST_ROWS = 128  # With fewer, some pair of noise columns would stand out as far.


cdef void write_residuals(
    const double[::1] targets, const uint32_t* rows, Py_ssize_t count, int16_t* residuals
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double mean = 0, largest = 1e-300
    for i in range(count):
        mean += targets[rows[i]] / count
    for i in range(count):
        largest = max(largest, abs(targets[rows[i]] - mean))
    for i in range(count):
        residuals[i] = <int16_t>((targets[rows[i]] - mean) / largest * <int>RESIDUAL_UNIT)


cdef void write_signs(
    const uint8_t* bins, const uint32_t* rows, int32_t count, int16_t* signs
) noexcept nogil:
    """Which side of their mean the rows' bins are on, centred so that a feature's own effect cancels."""
    cdef int32_t i, total = 0, n_above = 0
    for i in range(count):
        signs[i] = bins[rows[i]]
        total += signs[i]
    for i in range(count):
        signs[i] = signs[i] > <int16_t>(total // count)
        n_above += signs[i]
    for i in range(count):
        signs[i] = <int>SIGN_UNIT * signs[i] - <int16_t>((<int>SIGN_UNIT * n_above + count // 2) // count)


def most_interacting(Nodes nodes not None, Node node not None, const double[::1] targets, double most_work):
    """The pair whose product of signs best follows the targets of an open node, or () if work is short.

    It looks at as many rows as the work allows. The sums are of integers, so they vectorise.
    """
    cdef Py_ssize_t n_features = nodes.bins.shape[0], feature, other, i
    cdef double work_per_row = 4 + n_features * (0.7 + 0.04 * n_features)
    cdef Py_ssize_t count = <Py_ssize_t>min(most_work / work_per_row, node.rows.count, <int>MOST_ROWS)
    if count < min(node.rows.count, <int>FEWEST_ROWS):
        return ()
    cdef uint32_t[<int>MOST_ROWS] rows
    cdef int16_t[<int>MOST_ROWS] residuals, products
    cdef int16_t[:, ::1] all_signs = np.empty((n_features, count), np.int16)
    cdef const int16_t* signs
    cdef int32_t strength, most = 0
    cdef tuple pair = ()
    for i in range(count):
        rows[i] = node.row_ids[i * node.rows.count // count]
    write_residuals(targets, rows, count, residuals)
    for feature in range(n_features):
        write_signs(&nodes.bins[feature, 0], rows, count, &all_signs[feature, 0])
        signs = &all_signs[feature, 0]
        for i in range(count):
            products[i] = signs[i] * residuals[i]
        for other in range(feature):
            signs, strength = &all_signs[other, 0], 0
            for i in range(count):
                strength += signs[i] * products[i]
            if abs(strength) > most:
                most, pair = abs(strength), (other, feature)
    nodes.scanner.work += 2000 + count * work_per_row
    return pair
