"""Gather the rows of a view by value, and merge each value's rows into a few items.

Every criterion and every kind of split is then scored from the items alone.
"""

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memmove

from ..support.memory cimport reserve
from ..data.state cimport (
    ABSOLUTE_ERROR,
    COUNTS,
    GROUPS,
    ITEM_STARTS,
    ITEMS,
    MISSING_RANK,
    POISSON,
    SUMS,
    Entry,
    Group,
    Item,
    Site,
    Target,
    classifies,
    count_below,
    rank_of,
    spend,
    weight_of,
)
from ..data.views cimport densify


cdef Py_ssize_t find_groups(const View* view, Group* groups) noexcept nogil:
    cdef const Entry* entries = view.entries
    cdef Py_ssize_t i = 0, count = 0, end = view.n_stored, start
    cdef uint32_t rank
    if end == 0:
        return 0
    if rank_of(entries[max(end - view.n_missing, 1) - 1]) - rank_of(entries[0]) < end >> 4:
        while i < end:  # Long runs: find each one's end by bisection.
            start, rank = i, rank_of(entries[i])
            i += count_below(entries + i, end - i, rank + 1)
            groups[count] = Group(rank, i - start, entries[start].row)
            count += 1
        return count
    for i in range(end - 1):
        groups[count].n_rows = i + 1
        count += rank_of(entries[i]) != rank_of(entries[i + 1])
    groups[count].n_rows = end
    start = 0
    for i in range(count + 1):
        end = groups[i].n_rows
        groups[i] = Group(rank_of(entries[start]), end - start, entries[start].row)
        start = end
    return count + 1


cdef inline Item* class_items(
    Work* work, const Target* target, const Entry* entries, Py_ssize_t count, Item* item
) noexcept nogil:
    """Write the items of one group, and return their end."""
    cdef const double* weights = work.site.weights
    cdef const int32_t* labels = target.labels
    cdef int32_t* counts = <int32_t*>work.scratch[<int>COUNTS].data
    cdef double* sums = <double*>work.scratch[<int>SUMS].data
    cdef Py_ssize_t i
    cdef uint32_t ones = 0
    cdef int32_t label
    if weights == NULL and work.plan.labels_in_keys:
        for i in range(count):
            ones += entries[i].key & 1
        item[0], item[1] = Item(count - ones, target.places[0]), Item(ones, target.places[1])
        return item + 2
    if count <= 2 * target.n_present:
        for i in range(count):
            item[i] = Item(weight_of(weights, entries[i].row), target.places[labels[entries[i].row]])
        return item + count
    for i in range(target.n_present):
        counts[target.present[i]], sums[target.present[i]] = 0, 0
    if weights == NULL:
        for i in range(count):
            counts[labels[entries[i].row]] += 1
    else:
        for i in range(count):
            sums[labels[entries[i].row]] += weights[entries[i].row]
    for i in range(target.n_present):
        label = target.present[i]
        item[0] = Item(counts[label] + sums[label], i)
        item += item.weight > 0
    return item


cdef inline Item* value_items(
    const Work* work, const Target* target, const Entry* entries, Py_ssize_t count, Item* item
) noexcept nogil:
    """Write the items of one group, and return their end."""
    cdef const double* weights = work.site.weights
    # Poisson sums the targets themselves, since it must know when a sum is exactly zero.
    cdef const double* values = (
        target.values if work.plan.criterion == POISSON else target.residuals
    )
    cdef double weight = 0, amount = 0
    cdef Py_ssize_t i
    if work.plan.criterion == ABSOLUTE_ERROR:
        for i in range(count):
            item[i] = Item(weight_of(weights, entries[i].row), values[entries[i].row])
        return item + count
    for i in range(count):
        weight += weight_of(weights, entries[i].row)
        amount += weight_of(weights, entries[i].row) * values[entries[i].row]
    item[0] = Item(weight, amount)
    return item + 1


cdef Item* zero_items(Work* work, const Target* target, const View* view, Item* item) noexcept nogil:
    """Write the items of a sparse column's zeros: the node's totals less the stored rows."""
    cdef const Site* site = work.site
    cdef int32_t* counts = <int32_t*>work.scratch[<int>COUNTS].data
    cdef double* sums = <double*>work.scratch[<int>SUMS].data
    cdef Py_ssize_t i
    cdef int32_t label
    if not classifies(work.plan):
        value_items(work, target, view.entries, view.n_stored, item)
        item.weight, item.amount = site.weight - item.weight, -item.amount
        if work.plan.criterion == POISSON:
            item.amount += target.prediction * site.weight
        return item + 1
    for i in range(target.n_present):
        label = target.present[i]
        counts[label], sums[label] = target.class_rows[label], target.class_weights[label]
    for i in range(view.n_stored):
        label = target.labels[view.entries[i].row]
        counts[label] -= 1
        sums[label] -= weight_of(site.weights, view.entries[i].row)
    for i in range(target.n_present):
        item[0] = Item(max(sums[target.present[i]], 0.0), i)
        item += counts[target.present[i]] > 0
    return item


cdef bint zeros_by_subtraction(const Work* work, const View* view) noexcept nogil:
    """Whether the zeros hold enough of every total for a subtraction to keep its precision."""
    cdef const Site* site = work.site
    cdef Py_ssize_t i, output
    cdef double stored = 0
    cdef Item item
    if work.plan.criterion == ABSOLUTE_ERROR:
        return False
    if site.weights != NULL:
        for i in range(view.n_stored):
            stored += site.weights[view.entries[i].row]
    if work.plan.criterion == POISSON:
        for output in range(work.plan.n_outputs):
            value_items(work, &site.targets[output], view.entries, view.n_stored, &item)
            if item.amount > 0.875 * site.targets[output].prediction * site.weight:
                return False
    return stored <= 0.875 * site.weight


cdef int group_view(Work* work, View* view, Groups* result) except -1 nogil:
    """The result holds until this thread groups another view."""
    cdef const Site* site = work.site
    cdef Py_ssize_t n_rows = site.task.n_rows, n_outputs = work.plan.n_outputs
    if view.n_stored < n_rows and not zeros_by_subtraction(work, view):
        densify(work, view)
    cdef Py_ssize_t n_slots = work.plan.slot_starts[n_outputs], output, group, zeros = -1
    cdef Group* groups = <Group*>reserve(&work.scratch[<int>GROUPS], view.n_stored + 1, sizeof(Group))
    cdef Py_ssize_t count = find_groups(view, groups), n_stored_zeros = 0
    if view.n_stored < n_rows:
        zeros = 0
        while zeros < count and groups[zeros].rank < view.zero_rank:
            zeros += 1
        # The random splitter gives zeros the rank of other values, whose group they then join.
        if zeros < count and groups[zeros].rank == view.zero_rank:
            n_stored_zeros = groups[zeros].n_rows
        else:
            memmove(groups + zeros + 1, groups + zeros, (count - zeros) * sizeof(Group))
            count += 1
        groups[zeros] = Group(view.zero_rank, n_rows - view.n_stored + n_stored_zeros, -1)
    reserve(&work.scratch[<int>COUNTS], n_slots, sizeof(int32_t))
    reserve(&work.scratch[<int>SUMS], n_slots, sizeof(double))
    cdef Item* items = <Item*>reserve(
        &work.scratch[<int>ITEMS], n_outputs * (view.n_stored + count + 1) + n_slots, sizeof(Item)
    )
    cdef Py_ssize_t* starts = <Py_ssize_t*>reserve(
        &work.scratch[<int>ITEM_STARTS], n_outputs * count + 1, sizeof(Py_ssize_t)
    )
    cdef Item* item = items
    cdef const Entry* entries
    cdef const Target* target
    cdef Py_ssize_t size
    for output in range(n_outputs):
        entries, target = view.entries, &site.targets[output]
        for group in range(count):
            starts[output * count + group] = item - items
            size = groups[group].n_rows
            if group == zeros:
                item, size = zero_items(work, target, view, item), n_stored_zeros
            if size and classifies(work.plan):
                item = class_items(work, target, entries, size, item)
            elif size:
                item = value_items(work, target, entries, size, item)
            entries += size
    starts[n_outputs * count] = item - items
    result[0] = Groups(groups, count, count - (groups[count - 1].rank == MISSING_RANK), items, starts)
    return spend(work, 16 * n_outputs * (view.n_stored + 8))
