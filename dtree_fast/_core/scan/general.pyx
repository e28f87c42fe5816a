"""The general scanner: the gain of every cut through a row of groups, for any criterion."""

from libc.string cimport memset

from .groups cimport group_weight
from ..criteria.impurity cimport reaches
from ..support.memory cimport reserve
from ..data.state cimport (
    ABSOLUTE_ERROR,
    CUT_VALUES,
    ENTROPY,
    GAINS,
    GINI,
    POISSON,
    SQUARED_ERROR,
    TALLIES,
    Criterion,
)
from ..criteria.accumulators cimport Gauge, Tally, add_items, cost_of, gauge_of, is_barren, prediction_of


cdef struct Sweep:
    Gauge gauge
    Groups groups
    Order order
    Py_ssize_t first_start  # Of this output, in `groups.starts`.
    double* costs
    double* predictions


cdef inline double add_costs(Sweep sweep, bint from_right, Criterion criterion) noexcept nogil:
    """Add the cost of one side to each cut, and return the cost of all the groups."""
    cdef Tally tally = Tally(0, 0, 0, 0, 0)
    cdef Py_ssize_t i, place, last = sweep.order.count - 1
    cdef double cost = 0
    sweep.gauge.criterion = criterion
    for i in range(last + 1 - from_right):
        place = last - i if from_right else i
        add_items(
            &sweep.gauge, &tally, &sweep.groups,
            sweep.first_start + group_at(&sweep.groups, sweep.order, place),
        )
        cost = cost_of(&sweep.gauge, &tally)
        place -= from_right
        sweep.costs[place] += INFINITY if is_barren(&sweep.gauge, &tally) else cost
        if sweep.predictions != NULL:
            sweep.predictions[2 * place + from_right] = prediction_of(&sweep.gauge, &tally)
    return cost


cdef double sweep_once(Sweep sweep, bint from_right) noexcept nogil:
    # A constant argument gives each criterion a loop of its own.
    if sweep.gauge.criterion == GINI:
        return add_costs(sweep, from_right, GINI)
    if sweep.gauge.criterion == ENTROPY:
        return add_costs(sweep, from_right, ENTROPY)
    if sweep.gauge.criterion == SQUARED_ERROR:
        return add_costs(sweep, from_right, SQUARED_ERROR)
    if sweep.gauge.criterion == POISSON:
        return add_costs(sweep, from_right, POISSON)
    return add_costs(sweep, from_right, ABSOLUTE_ERROR)


cdef Py_ssize_t groups_needed(
    const Groups* groups, Order order, Limits limits, bint from_right
) noexcept nogil:
    """How many groups one end of the order needs, to meet the limits on size."""
    cdef Py_ssize_t i, group, rows = 0
    cdef double weight = 0
    for i in range(order.count):
        group = group_at(groups, order, order.count - 1 - i if from_right else i)
        rows += groups.groups[group].n_rows
        if limits.weight > 0:
            weight += group_weight(groups, group)
        if rows >= limits.rows and reaches(weight, limits.weight):
            return i + 1
    return order.count


cdef int score_cuts(
    Work* work, const Groups* groups, Order order, Limits limits, Gains* result
) except -1 nogil:
    """The result holds until this thread scores another order, which must not be empty."""
    cdef Py_ssize_t output, cut, state_size = work.site.state_size
    cdef double* states = <double*>reserve(&work.scratch[<int>TALLIES], state_size, sizeof(double))
    cdef double* gains = <double*>reserve(&work.scratch[<int>GAINS], order.count, sizeof(double))
    cdef double* predictions = NULL
    cdef double whole = 0, best = -INFINITY, unlimited_best = -INFINITY, gain, cost
    cdef int from_right
    if limits.sign:
        predictions = <double*>reserve(
            &work.scratch[<int>CUT_VALUES], 2 * order.count, sizeof(double)
        )
    memset(gains, 0, order.count * sizeof(double))
    for from_right in range(2):
        if state_size:
            memset(states, 0, state_size * sizeof(double))
        for output in range(work.plan.n_outputs):
            cost = sweep_once(
                Sweep(
                    gauge_of(work, output, states), groups[0], order, output * groups.count,
                    gains, predictions,
                ),
                from_right,
            )
            whole += 0 if from_right else cost
    cdef Py_ssize_t first = groups_needed(groups, order, limits, False) - 1
    cdef Py_ssize_t end = order.count - groups_needed(groups, order, limits, True)
    for cut in range(order.count - 1):
        gain = whole - gains[cut]
        unlimited_best = max(unlimited_best, INFINITY if gain == -INFINITY else gain)
        if not first <= cut < end or (
            predictions != NULL
            and not keeps_order(work, limits.sign, predictions[2 * cut], predictions[2 * cut + 1])
        ):
            gain = -INFINITY
        gains[cut] = gain
        best = max(best, gain)
    result[0] = Gains(gains, predictions, best, unlimited_best, whole, max(end - first, 0))
    return 0
