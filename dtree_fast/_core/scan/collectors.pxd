# What a quick scanner is given, and what it does with the gain of each cut. A cut's place is the
# number of rows on its left. The order with missing rows first counts on from the number of rows.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from .general cimport Cut, gap_between, offer
from ..data.state cimport Entry, Site, Target, rank_of


cdef struct Span:  # The rows to cut, and those that the missing-value policy leaves out.
    const Entry* entries
    Py_ssize_t count
    Py_ssize_t n_left_out  # They follow the others.
    Py_ssize_t min_rows
    Py_ssize_t first_place


cdef struct ClassCount:
    int32_t left
    int32_t total


cdef struct Scan:  # What the scanners need of a node.
    const Site* site
    const Target* target
    const double* residuals
    const double* weights
    const double* reciprocals
    const double* n_log_n
    double min_weight
    bint samples_first  # The floor may be far below the peak.
    double by_label[2]  # The residuals of two classes, read as 0 and 1.
    double scale  # Of entropy in fixed point, or of the squares of interleaved residuals.
    ClassCount* counts
    const uint8_t* one_hots  # A 1 among zeros, so that an offset gives any class its vector.
    double* sums
    double* gains
    Py_ssize_t width  # If not 0, each row has this many residuals in `interleaved`,
    double* interleaved
    const uint32_t* starts  # and this says where.


cdef struct Peak:  # The largest gain.
    double floor

cdef struct Widest:  # Of the cuts that reach the floor, the first with the widest gap.
    double floor
    uint64_t code  # The gap above the inverted place, or 0.
    uint32_t gap_mask

cdef struct Profile:  # The gains of several outputs, summed.
    double floor
    double* gains

ctypedef fused sink:
    Peak
    Widest
    Cut
    Profile


cdef inline void consider(sink* best, Span span, Py_ssize_t left, double gain) noexcept nogil:
    cdef const Entry* pair = span.entries + left - 1
    cdef bint separates = (pair[0].key ^ pair[1].key) > 1
    cdef uint64_t gap = gap_between(rank_of(pair[0]), rank_of(pair[1]))
    if sink is Peak:
        # So a peak of zero does not prove that there is a cut.
        best.floor = max(best.floor, gain * <int>separates)
    elif sink is Widest:
        # In a few rows, a branch on the gain would often be mispredicted.
        if span.count <= 12 or gain >= best.floor:
            gap = (gap & best.gap_mask) << 32 | <uint32_t>~(span.first_place + left)
            best.code = max(best.code, gap & -<uint64_t>(separates & (gain >= best.floor)))
    elif sink is Profile:
        best.gains[left] += gain
    elif separates and gain >= best.floor:
        offer(best, gain, span.first_place + left, gap)
