"""What a node's rows amount to: weight, impurity, prediction, and residuals for the scanners."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, log2, nextafter, sqrt
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from .impurity cimport class_cost, class_term, explained_deviance, reaches
from ..tree.layout cimport Value
from ..support.memory cimport append, release, reserve
from ..data.sorting cimport Keyed, sort_key, sort_keyed
from ..data.state cimport (
    ABSOLUTE_ERROR,
    ENTROPY,
    KEYED,
    POISSON,
    Frame,
    Item,
    Plan,
    Target,
    classifies,
    weight_of,
)


cdef int open_ledger(const Work* work, Ledger* ledger, Site* site) except -1 nogil:
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t n_slots = plan.slot_starts[plan.n_outputs], output, first
    cdef size_t slot_bytes = sizeof(double) + 3 * sizeof(int32_t)
    cdef double* weights = <double*>reserve(&ledger.classes, n_slots, slot_bytes)
    cdef int32_t* counts = <int32_t*>(weights + n_slots)
    memset(weights, 0, n_slots * slot_bytes)
    site.targets = <Target*>reserve(&ledger.targets, plan.n_outputs, sizeof(Target))
    memset(site.targets, 0, plan.n_outputs * sizeof(Target))
    for output in range(plan.n_outputs):
        first = plan.slot_starts[output]
        site.targets[output].class_weights = weights + first
        site.targets[output].class_rows = counts + first
        site.targets[output].present = counts + n_slots + first
        site.targets[output].places = counts + 2 * n_slots + first
    return 0


cdef void close_ledger(Ledger* ledger) noexcept nogil:
    release(&ledger.targets)
    release(&ledger.classes)
    release(&ledger.ranked)


cdef int count_classes(
    Work* work, const Site* site, Target* target, Py_ssize_t n_classes
) except -1 nogil:
    """Fill in the rows and the weight of each class, and list those present in order."""
    cdef Py_ssize_t i, n_rows = site.task.n_rows, count = 0
    cdef const uint32_t* rows = site.rows
    cdef const int32_t* labels = target.labels
    cdef int32_t* class_rows = target.class_rows
    cdef int32_t label, ones = 0
    cdef Keyed* found
    for i in range(target.n_present):
        class_rows[target.present[i]] = 0
        target.class_weights[target.present[i]] = 0
    if n_classes == 2:
        for i in range(n_rows):
            ones += labels[rows[i]]
        class_rows[0], class_rows[1] = n_rows - ones, ones
    elif n_classes <= 8 * n_rows + 16:
        for i in range(n_rows):
            class_rows[labels[rows[i]]] += 1
    if n_classes <= 8 * n_rows + 16:
        for label in range(n_classes):
            target.present[count] = label
            count += class_rows[label] > 0
    else:  # Far more classes than rows, so look at no absent one.
        found = <Keyed*>reserve(&work.scratch[<int>KEYED], 2 * n_rows, sizeof(Keyed))
        for i in range(n_rows):
            label = labels[rows[i]]
            found[count].key = label
            count += class_rows[label] == 0
            class_rows[label] += 1
        sort_keyed(found, found + count, count)
        for i in range(count):
            target.present[i] = found[i].key
    target.n_present = count
    if site.weights == NULL:
        for i in range(count):
            target.class_weights[target.present[i]] = class_rows[target.present[i]]
    else:
        for i in range(n_rows):
            target.class_weights[labels[rows[i]]] += site.weights[rows[i]]
    return 0


cdef double amount_within(double amount, double weight, double least, double most) noexcept nogil:
    """The nearest amount whose share of `weight`, as rounded, lies within the bounds."""
    amount = min(max(amount, least * weight), most * weight)
    if amount / weight > most:
        return nextafter(amount, 0)
    return nextafter(amount, weight) if amount / weight < least else amount


cdef int bound_shares(const Site* site, Vector* values) except -1 nogil:
    """Replace the node's two class weights by those that obey its monotonic bounds."""
    cdef double lower = max(site.task.lower, 0.0), upper = min(site.task.upper, 1.0), amount
    cdef int label
    values.size -= site.targets.n_present
    for label in range(2):
        amount = amount_within(
            site.targets.class_weights[label], site.weight,
            lower if label else 1 - upper, upper if label else 1 - lower,
        )
        if amount > 0:
            (<Value*>append(values, 1, sizeof(Value)))[0] = Value(amount, label)
    return 0


cdef double summarise_classes(
    Work* work, Site* site, Py_ssize_t output, Vector* values
) except? -1 nogil:
    """Returns the size of the terms that a cost is made from, which sets its rounding."""
    cdef const Plan* plan = work.plan
    cdef Target* target = &site.targets[output]
    cdef Py_ssize_t first_slot = plan.slot_starts[output], i, heaviest = 0
    count_classes(work, site, target, plan.slot_starts[output + 1] - first_slot)
    cdef int32_t* present = target.present
    cdef const double* weights = target.class_weights
    cdef Value* value = <Value*>append(values, target.n_present, sizeof(Value))
    cdef double others = 0, other_terms = 0
    for i in range(target.n_present):
        value[i] = Value(weights[present[i]], first_slot + present[i])
        if weights[present[i]] > weights[present[heaviest]]:
            heaviest = i
    present[0], present[heaviest] = present[heaviest], present[0]
    target.places[present[0]] = 0
    for i in range(1, target.n_present):
        target.places[present[i]] = i
        others += weights[present[i]]
        other_terms += class_term(plan.criterion, weights[present[i]])
    if output == 0:
        site.weight = weights[present[0]] + others
    if site.task.lower > 0 or site.task.upper < 1:
        bound_shares(site, values)
    target.cost = max(0.0, class_cost(plan.criterion, weights[present[0]], others, other_terms))
    target.state_start = site.state_size
    site.state_size += 2 * target.n_present if target.n_present > 2 else 0
    if target.n_present == 1:
        return 0
    site.is_pure = False
    if plan.criterion != ENTROPY:
        return target.cost
    return target.cost + min(site.weight, 16 * others) * abs(log2(site.weight)) / 4


cdef inline void centre_on_mean(
    const Plan* plan, const Site* site, const double* weights, Target* target
) noexcept nogil:
    cdef Py_ssize_t i, n_rows = site.task.n_rows
    cdef const uint32_t* rows = site.rows
    cdef const double* values = target.values
    cdef double* residuals = target.residuals
    # The rounding of a heavy row's residual could outweigh all the light rows, so count from it.
    cdef double total = 0, drift = 0, cost = 0, size, centre = values[site.heaviest], residual
    for i in range(n_rows):
        total += weight_of(weights, rows[i]) * values[rows[i]]
        drift += weight_of(weights, rows[i]) * (values[rows[i]] - centre)
    drift /= site.weight
    for i in range(n_rows):
        residuals[rows[i]] = residual = (values[rows[i]] - centre) - drift
        cost += weight_of(weights, rows[i]) * residual * residual
    target.prediction = total / site.weight
    # Where the targets are large beside their spread, the differences give the better mean.
    if target.prediction * total > 4096 * cost:
        target.prediction = centre + drift
    if plan.criterion == POISSON:
        cost = 0
        for i in range(n_rows):
            size = weight_of(weights, rows[i])
            cost += size * explained_deviance(values[rows[i]], target.prediction)
    target.cost = max(cost, 0.0)


cdef int centre_on_median(Work* work, Site* site, Target* target) except -1 nogil:
    cdef Py_ssize_t i, n_rows = site.task.n_rows, low = 0, high = n_rows - 1
    cdef Keyed* order = <Keyed*>reserve(&work.scratch[<int>KEYED], 2 * n_rows, sizeof(Keyed))
    cdef Item* ranked = target.ranked
    cdef double below = 0, median
    for i in range(n_rows):
        order[i] = Keyed(sort_key(target.values[site.rows[i]]), site.rows[i], 0)
    sort_keyed(order, order + n_rows, n_rows)
    for i in range(n_rows):
        ranked[i] = Item(weight_of(site.weights, order[i].row), target.values[order[i].row])
        target.residuals[order[i].row] = i
    while low < high and not reaches(2 * (below + ranked[low].weight), site.weight):
        below += ranked[low].weight
        low += 1
    median = target.prediction = ranked[low].amount
    if low < high and reaches(site.weight, 2 * (below + ranked[low].weight)):
        target.prediction = median / 2 + ranked[low + 1].amount / 2
    target.cost = 0
    for i in range(n_rows):
        ranked[i].amount -= target.prediction
        target.cost += ranked[i].weight * abs(ranked[i].amount)
    target.state_start = site.state_size
    site.state_size += (n_rows >> 6) + (n_rows >> 12) + 2
    return 0


cdef double summarise_values(
    Work* work, Site* site, Py_ssize_t output, Vector* values
) except? -1 nogil:
    """Returns the size of the terms that a cost is made from, which sets its rounding."""
    cdef Target* target = &site.targets[output]
    cdef double first = target.values[site.rows[0]], prediction
    cdef Py_ssize_t i = 1
    while i < site.task.n_rows and target.values[site.rows[i]] == first:
        i += 1
    cdef bint is_constant = i == site.task.n_rows
    site.is_pure &= is_constant
    target.cost = 0
    if not is_constant or (work.plan.n_outputs > 1 and site.task.n_rows > 1):
        if work.plan.criterion == ABSOLUTE_ERROR:
            centre_on_median(work, site, target)
        elif site.weights == NULL:
            centre_on_mean(work.plan, site, NULL, target)
        else:
            centre_on_mean(work.plan, site, site.weights, target)
    if is_constant:
        target.prediction, target.cost = first, 0
    prediction = min(max(target.prediction, site.task.lower), site.task.upper)
    (<Value*>append(values, 1, sizeof(Value)))[0] = Value(prediction, output)
    if work.plan.criterion == POISSON:
        return target.cost + sqrt(target.cost) * sqrt(target.prediction * site.weight)
    return target.cost


cdef int summarise(Work* work, Ledger* ledger, Site* site, Vector* values) except -1 nogil:
    """Fill in `site` from its task, and append the node's values."""
    cdef const Plan* plan = work.plan
    cdef const Frame* frame = site.task.frame
    cdef Py_ssize_t i, output, n_rows = site.task.n_rows
    cdef Target* target
    cdef double magnitude = 0, weight = 0, lightest = INFINITY, heaviest = 0
    site.rows, site.weights = frame.rows + site.task.start, frame.weights
    site.weight, site.lightest, site.cost, site.state_size = n_rows, 1, 0, 0
    site.is_pure, site.heaviest = True, site.rows[0]
    if site.weights != NULL:
        for i in range(n_rows):
            weight += site.weights[site.rows[i]]
            lightest = min(lightest, site.weights[site.rows[i]])
            if site.weights[site.rows[i]] > heaviest:
                heaviest, site.heaviest = site.weights[site.rows[i]], site.rows[i]
        site.weight, site.lightest = weight, lightest
    if plan.criterion == ABSOLUTE_ERROR:
        reserve(&ledger.ranked, n_rows * plan.n_outputs, sizeof(Item))
    for output in range(plan.n_outputs):
        target = &site.targets[output]
        if classifies(plan):
            target.labels = frame.labels + output * frame.n_rows
            magnitude += summarise_classes(work, site, output, values)
        else:
            target.values = frame.targets + output * frame.n_rows
            target.residuals = frame.residuals + output * frame.n_rows
            if plan.criterion == ABSOLUTE_ERROR:
                target.ranked = <Item*>ledger.ranked.data + output * n_rows
            magnitude += summarise_values(work, site, output, values)
        site.cost += target.cost
    # Rounding errors in a sum grow as a random walk.
    site.tolerance = 0 if site.is_pure else DBL_EPSILON * magnitude * (32 + 2 * sqrt(n_rows))
    if plan.criterion == ENTROPY and site.weights == NULL:
        site.tolerance += 8 * DBL_EPSILON * plan.n_outputs * plan.n_log_n[n_rows]
    return 0
