# A tally is the cost of a growing set of rows for one output. Rows are only ever added, because
# "the total less the rest" loses light rows beside heavy ones. To go back, keep a copy.

from libc.stdint cimport uint64_t

from ..support.bits cimport highest_bit, lowest_bit
from .impurity cimport (
    class_cost,
    class_term,
    explained_deviance,
    explained_squares,
    reaches,
)
from ..data.state cimport (
    ABSOLUTE_ERROR,
    ENTROPY,
    GINI,
    POISSON,
    SQUARED_ERROR,
    Criterion,
    Groups,
    Item,
    Target,
    Work,
)


cdef struct Tally:  # All zeros when empty.
    double weight  # Classes: of the node's heaviest class. Absolute error: below the median.
    double others  # Classes: of the rest. Absolute error: above the median.
    double amount  # Classes: the terms of the rest. Otherwise a sum, as `weight`,
    double others_amount  # and as `others`.
    Py_ssize_t median  # A rank, plus 1.


cdef struct Gauge:  # What a tally is measured with.
    Criterion criterion
    const Target* target
    const double* n_log_n  # NULL unless weights are whole numbers and the criterion is entropy.
    Py_ssize_t n_words
    # With three or more classes, each one's weight and term. For absolute error, a bit for each
    # rank in the tally, and then a bit for each word of those that is not zero.
    void* state


cdef inline Gauge gauge_of(const Work* work, Py_ssize_t output, double* states) noexcept nogil:
    cdef const Target* target = &work.site.targets[output]
    cdef const double* n_log_n = work.plan.n_log_n if work.site.weights == NULL else NULL
    cdef Py_ssize_t n_words = (work.site.task.n_rows >> 6) + 1
    return Gauge(work.plan.criterion, target, n_log_n, n_words, states + target.state_start)


cdef inline double term_of(const Gauge* gauge, double weight) noexcept nogil:
    if gauge.n_log_n != NULL:
        return gauge.n_log_n[<Py_ssize_t>weight]
    return class_term(gauge.criterion, weight)


cdef inline Py_ssize_t next_rank(const Gauge* gauge, Py_ssize_t rank) noexcept nogil:
    """The lowest rank in the tally above `rank`, or -1."""
    cdef const uint64_t* words = <const uint64_t*>gauge.state
    cdef Py_ssize_t word = rank >> 6, block = word >> 6
    cdef uint64_t bits = words[word] & (<uint64_t>-2 << (rank & 63))
    if bits == 0:
        bits = words[gauge.n_words + block] & (<uint64_t>-2 << (word & 63))
        while bits == 0:
            block += 1
            if block << 6 >= gauge.n_words:
                return -1
            bits = words[gauge.n_words + block]
        word = (block << 6) + lowest_bit(bits)
        bits = words[word]
    return (word << 6) + lowest_bit(bits)


cdef inline Py_ssize_t previous_rank(const Gauge* gauge, Py_ssize_t rank) noexcept nogil:
    """The highest rank in the tally below `rank`, or -1."""
    cdef const uint64_t* words = <const uint64_t*>gauge.state
    cdef Py_ssize_t word = rank >> 6, block = word >> 6
    cdef uint64_t bits = words[word] & ~(<uint64_t>-1 << (rank & 63))
    if bits == 0:
        bits = words[gauge.n_words + block] & ~(<uint64_t>-1 << (word & 63))
        while bits == 0:
            if block == 0:
                return -1
            block -= 1
            bits = words[gauge.n_words + block]
        word = (block << 6) + highest_bit(bits)
        bits = words[word]
    return (word << 6) + highest_bit(bits)


cdef inline void add_ranked(const Gauge* gauge, Tally* tally, Py_ssize_t rank) noexcept nogil:
    cdef uint64_t* words = <uint64_t*>gauge.state
    cdef Item row = gauge.target.ranked[rank]
    cdef double below = row.weight * (rank < tally.median)
    words[rank >> 6] |= <uint64_t>1 << (rank & 63)
    words[gauge.n_words + (rank >> 12)] |= <uint64_t>1 << ((rank >> 6) & 63)
    if tally.median == 0:
        tally.median = rank + 1
        return
    tally.weight += below
    tally.amount += below * row.amount
    tally.others += row.weight - below
    tally.others_amount += (row.weight - below) * row.amount


cdef inline void find_median(const Gauge* gauge, Tally* tally) noexcept nogil:
    cdef const Item* ranked = gauge.target.ranked
    cdef Py_ssize_t median = tally.median - 1, moved
    while tally.weight > tally.others + ranked[median].weight:
        moved = previous_rank(gauge, median)
        if moved < 0:  # Only rounding was left below.
            tally.weight = tally.amount = 0
            break
        tally.others += ranked[median].weight
        tally.others_amount += ranked[median].weight * ranked[median].amount
        median = moved
        tally.weight -= ranked[median].weight
        tally.amount -= ranked[median].weight * ranked[median].amount
    while tally.others > tally.weight + ranked[median].weight:
        moved = next_rank(gauge, median)
        if moved < 0:
            tally.others = tally.others_amount = 0
            break
        tally.weight += ranked[median].weight
        tally.amount += ranked[median].weight * ranked[median].amount
        median = moved
        tally.others -= ranked[median].weight
        tally.others_amount -= ranked[median].weight * ranked[median].amount
    tally.median = median + 1


cdef inline void add_items(
    const Gauge* gauge, Tally* tally, const Groups* groups, Py_ssize_t at
) noexcept nogil:
    """Add the items that `groups.starts[at]` points to, which is at least one."""
    cdef const Item* item = groups.items + groups.starts[at]
    cdef const Item* end = groups.items + groups.starts[at + 1]
    cdef double* sums
    cdef double term, is_minor
    while item < end:
        if gauge.criterion == ABSOLUTE_ERROR:
            add_ranked(gauge, tally, <Py_ssize_t>item.amount)
        elif gauge.criterion > ENTROPY:
            tally.weight += item.weight
            tally.amount += item.amount
        elif gauge.target.n_present <= 2:
            tally.weight += item.weight * (1 - item.amount)
            tally.others += item.weight * item.amount
        else:
            is_minor = item.amount if item.amount < 1 else 1.0
            sums = <double*>gauge.state + 2 * <Py_ssize_t>item.amount
            sums[0] += item.weight
            term = term_of(gauge, sums[0])
            tally.weight += item.weight * (1 - is_minor)
            tally.others += item.weight * is_minor
            tally.amount += (term - sums[1]) * is_minor
            sums[1] = term
        item += 1
    if gauge.criterion == ABSOLUTE_ERROR:
        find_median(gauge, tally)


cdef inline double cost_of(const Gauge* gauge, const Tally* tally) noexcept nogil:
    """In regression by means, this leaves out a sum over rows, which cancels in every gain."""
    cdef double terms
    if gauge.criterion == SQUARED_ERROR:
        return -explained_squares(tally.weight, tally.amount) if tally.weight > 0 else 0.0
    if gauge.criterion == POISSON:
        return -explained_deviance(tally.amount, tally.weight * gauge.target.prediction)
    if gauge.criterion == ABSOLUTE_ERROR:
        if tally.median == 0:
            return 0.0
        terms = gauge.target.ranked[tally.median - 1].amount * (tally.weight - tally.others)
        return tally.others_amount - tally.amount + terms
    terms = tally.amount if gauge.target.n_present > 2 else term_of(gauge, tally.others)
    if gauge.criterion == GINI or gauge.n_log_n == NULL:
        return class_cost(gauge.criterion, tally.weight, tally.others, terms)
    return term_of(gauge, tally.weight + tally.others) - term_of(gauge, tally.weight) - terms


cdef inline bint is_barren(const Gauge* gauge, const Tally* tally) noexcept nogil:
    """Whether a Poisson leaf of these rows would predict zero, whose logarithm is undefined."""
    return gauge.criterion == POISSON and tally.amount <= 0 < gauge.target.prediction


cdef inline double prediction_of(const Gauge* gauge, const Tally* tally) noexcept nogil:
    """The mean or the median, or of two classes the second's share."""
    cdef const Target* target = gauge.target
    cdef Py_ssize_t median = tally.median - 1, beside = -1
    if gauge.criterion == SQUARED_ERROR:
        return target.prediction + tally.amount / tally.weight
    if gauge.criterion == POISSON:
        return tally.amount / tally.weight
    if gauge.criterion <= ENTROPY:
        return (tally.weight if target.present[0] else tally.others) / (tally.weight + tally.others)
    if reaches(tally.weight, tally.others + target.ranked[median].weight):
        beside = previous_rank(gauge, median)
    elif reaches(tally.others, tally.weight + target.ranked[median].weight):
        beside = next_rank(gauge, median)
    beside = median if beside < 0 else beside
    return target.prediction + (target.ranked[median].amount + target.ranked[beside].amount) / 2
