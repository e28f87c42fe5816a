# The fast scanner for Poisson deviance. Its sums are of residuals, so it serves only as a bound.

from ..criteria.formulas cimport explained_deviance, reaches
from ..data.entry cimport rank_of
from ..data.rows cimport weight_of
from .collectors cimport Run, ScanInputs, collector, consider


cdef inline Py_ssize_t rows_to_count(const ScanInputs* scan, Run run, bint from_right) noexcept nogil:
    """The fewest rows that one end needs, since a side of zeros alone is forbidden."""
    cdef Py_ssize_t size = 1
    cdef const double* targets = scan.stats.targets
    while size < run.count and targets[run.entries[run.count - size if from_right else size - 1].row] == 0:
        size += 1
    return max(size, run.min_rows)


cdef inline void scan_poisson(const ScanInputs* scan, Run run, collector* best) noexcept nogil:
    """Take logarithms only where a bound reaches the floor.

    A side that exceeds its expected sum e by u explains at most u² / (2e + min(u, 0)).
    """
    cdef const double* weights = scan.weights
    cdef const double* residuals = scan.residuals
    cdef double total = scan.node.weight, mean = scan.stats.prediction
    cdef double weight, excess, expected, rest, near, far, gain
    cdef Py_ssize_t size, left, row, least, most, count = run.count
    cdef int from_right
    for from_right in range(2):
        weight = excess = 0
        least, most = rows_to_count(scan, run, from_right), count - rows_to_count(scan, run, not from_right)
        for size in range(1, most + 1):
            row = run.entries[count - size if from_right else size - 1].row
            weight += weight_of(weights, row)
            excess += weight_of(weights, row) * residuals[row]
            if weight > 0.500001 * total:  # The other end takes the cuts past half the weight.
                break
            expected, rest = weight * mean, (total - weight) * mean
            near, far = 2 * expected + (excess - abs(excess)) / 2, 2 * rest - (excess + abs(excess)) / 2
            if excess * excess * (near + far) < best.floor * near * far or size < least:
                continue
            left = count - size if from_right else size
            if (
                rank_of(run.entries[left - 1]) != rank_of(run.entries[left])
                and reaches(min(weight, total - weight), scan.min_weight)
            ):
                gain = explained_deviance(expected + excess, expected)
                gain += explained_deviance(rest - excess, rest)
                consider(best, run, left, gain)
