"""The quick scanner for several unweighted outputs, with one output in each vector lane.

Gini is the squared error of the classes as 0/1 targets, so it is scanned in the same way.
"""

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from ..support.lanes cimport MAX_LANES, N_LANES, Lanes, spread, summed, vectorised
from ..support.memory cimport reserve, reserve_aligned
from ..data.state cimport SUMS, VECTOR_STARTS, VECTORS, Site, Target, classifies

cdef enum:
    MAX_LANES_IN_ALL = 1 << 21  # Each thread has its own, and more would not stay in the cache.
    MAX_CLASSES_PER_OUTPUT = 6  # On average. With more, counting is cheaper.


cdef int make_room(Work* work, Scan* scan, Py_ssize_t n_used) except -1 nogil:
    """Give each of the node's rows whole vectors, with zeros in the lanes to spare, if they fit."""
    cdef const Site* site = work.site
    cdef Py_ssize_t i, width = (n_used + MAX_LANES - 1) & -MAX_LANES
    if site.task.n_rows * width > MAX_LANES_IN_ALL:
        return False
    cdef double* by_row = reserve_aligned(&work.scratch[<int>VECTORS], site.task.n_rows * width)
    cdef uint32_t* starts = <uint32_t*>reserve(
        &work.scratch[<int>VECTOR_STARTS], site.task.frame.n_rows, sizeof(uint32_t)
    )
    scan.interleaved, scan.starts, scan.width = by_row, starts, width
    scan.sums = reserve_aligned(&work.scratch[<int>SUMS], width)
    for i in range(site.task.n_rows):
        starts[site.rows[i]] = i * width
        memset(by_row + (i + 1) * width - MAX_LANES, 0, MAX_LANES * sizeof(double))
    return True


cdef int interleave_classes(Work* work, Scan* scan) except -1 nogil:
    """A class's residuals are scaled by the number of rows, so that their sums are exact."""
    cdef const Site* site = work.site
    cdef Py_ssize_t n_outputs = work.plan.n_outputs, n_rows = site.task.n_rows, n_used = 0, i, output, place
    cdef const Target* target
    cdef bint in_pairs = True  # Of two classes one mirrors the other, and needs no lane.
    cdef int32_t label
    for output in range(n_outputs):
        n_used += site.targets[output].n_present
        in_pairs &= site.targets[output].n_present <= 2
    if n_used > MAX_CLASSES_PER_OUTPUT * n_outputs:
        return 0
    if not make_room(work, scan, n_used - in_pairs * n_outputs):
        return 0
    cdef double* lane
    scan.scale = (1.0 + in_pairs) / (site.weight * site.weight)
    for i in range(n_rows):
        lane = scan.interleaved + i * scan.width
        for output in range(n_outputs):
            target = &site.targets[output]
            for place in range(in_pairs, target.n_present):
                label = target.present[place]
                lane[0] = n_rows * (target.labels[site.rows[i]] == label) - target.class_rows[label]
                lane += 1
    return 0


cdef int interleave_residuals(Work* work, Scan* scan) except -1 nogil:
    """Put each row's residuals side by side, if that pays. `scan.width` tells.

    The choice depends on the node alone, so threads cannot change how a gain is rounded.
    """
    cdef const Site* site = work.site
    cdef Py_ssize_t i, output
    cdef double* lanes
    if classifies(work.plan):
        return interleave_classes(work, scan)
    if not make_room(work, scan, work.plan.n_outputs):
        return 0
    scan.scale = 1
    for i in range(site.task.n_rows):
        lanes = scan.interleaved + i * scan.width
        for output in range(work.plan.n_outputs):
            lanes[output] = site.targets[output].residuals[site.rows[i]]
    return 0


cdef vectorised scan_outputs(const Scan* scan, const Entry* entries, Py_ssize_t count) noexcept nogil:
    """Take two rows a turn, which halves the loads and stores of the sums."""
    cdef const Lanes* first
    cdef const Lanes* second
    cdef Lanes* sums = <Lanes*>scan.sums
    cdef Py_ssize_t left, at, width = scan.width
    cdef const double* by_row = scan.interleaved
    cdef const uint32_t* starts = scan.starts
    cdef const double* reciprocals = scan.reciprocals
    cdef double* gains = scan.gains
    cdef double scale = scan.scale
    cdef Lanes squares, next_squares, total, leading = spread(0)  # With few outputs, this has all the sums.
    memset(sums, 0, width * sizeof(double))
    for left in range(1, count, 2):
        first = <const Lanes*>(by_row + starts[entries[left - 1].row])
        second = <const Lanes*>(by_row + starts[entries[left].row])
        total = leading + first[0]
        leading = total + second[0]
        squares, next_squares = total * total, leading * leading
        for at in range(1, width // N_LANES):
            total = sums[at] + first[at]
            squares += total * total
            total += second[at]
            next_squares += total * total
            sums[at] = total
        gains[left] = summed(squares) * scale * (reciprocals[left] + reciprocals[count - left])
        gains[left + 1] = (
            summed(next_squares) * scale * (reciprocals[left + 1] + reciprocals[count - left - 1])
        )


cdef void add_squares_by_row(const Scan* scan, const Entry* entries, Py_ssize_t count) noexcept nogil:
    """Fill `scan.gains` for several outputs, whose residuals lie side by side."""
    scan_outputs(scan, entries, count)
