# A depth-first walk that carries rows down a tree, whole or in fractions.
#
# A node's rows are one range of `entries`, which `divide` sorts by child in place. Only blended
# rows are copied, so a deep tree needs little more memory than a shallow one.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy, memmove, memset

from ..tree.layout cimport BLEND, STOP, THRESHOLD, Branch, Node, Split
from ..support.memory cimport Vector, append, reallocate, release
from ..tree.route cimport choose_child
from ..data.table cimport DENSE, Cells, Column, read, value_at


cdef enum:
    ROWS_PER_TICK = 1 << 22  # How much work passes between chances to interrupt.


cdef struct Entry:
    int32_t row
    int32_t copied_at  # The depth of the frame that blended this copy, or 0.
    double weight


cdef struct Bucket:  # The rows that surely take one child.
    Py_ssize_t start
    Py_ssize_t count
    double weight  # Only summed if the node has blended rows.
    double share  # Of each blended row. The caller sets it.


cdef struct Frame:
    int32_t node
    int32_t n_entered
    int32_t n_buckets  # One per child, then one per value that has no child. 0 until divided.
    Py_ssize_t first_bucket
    Py_ssize_t start
    Py_ssize_t count
    Py_ssize_t n_blended  # These come last.


cdef struct Flow:
    const Cells* cells
    Entry* entries
    Entry* scratch
    int32_t* directions
    Vector frames
    Vector buckets
    Vector displaced
    Vector stopped
    Py_ssize_t work


cdef inline int open_flow(Flow* flow, const Cells* cells) except -1 nogil:
    """Allocate a zeroed flow."""
    flow.cells = cells
    reallocate(&flow.entries, cells.n_rows * sizeof(Entry))
    reallocate(&flow.scratch, cells.n_rows * sizeof(Entry))
    return reallocate(&flow.directions, cells.n_rows * sizeof(int32_t))


cdef inline void close_flow(Flow* flow) noexcept nogil:
    free(flow.entries)
    free(flow.scratch)
    free(flow.directions)
    release(&flow.frames)
    release(&flow.buckets)
    release(&flow.displaced)
    release(&flow.stopped)


cdef inline int tick_if_due(Flow* flow, object tick) except -1 nogil:
    if flow.work > ROWS_PER_TICK:
        flow.work = 0
        with gil:
            tick()
    return 0


cdef inline Frame* top(Flow* flow) noexcept nogil:
    return <Frame*>flow.frames.data + flow.frames.size - 1


cdef inline Bucket* buckets_of(Flow* flow, const Frame* frame) noexcept nogil:
    return <Bucket*>flow.buckets.data + frame.first_bucket


cdef inline int push(Flow* flow, int32_t node, Py_ssize_t start, Py_ssize_t count) except -1 nogil:
    cdef Frame* frame = <Frame*>append(&flow.frames, 1, sizeof(Frame))
    frame[0] = Frame(node, 0, 0, flow.buckets.size, start, count, 0)
    flow.work += count + 1
    return 0


cdef inline int by_index(const void* left, const void* right) noexcept nogil:
    return (<const int32_t*>left)[0] - (<const int32_t*>right)[0]


cdef inline int by_key(const void* left, const void* right) noexcept nogil:
    cdef double a = (<const Branch*>left).key, b = (<const Branch*>right).key
    return (a > b) - (a < b)


cdef inline int32_t group_stopped(Flow* flow, int32_t n_children) noexcept nogil:
    """Direct the stopped rows to further buckets, one per value. Returns the bucket count."""
    cdef Branch* stopped = <Branch*>flow.stopped.data
    cdef Py_ssize_t i
    if flow.stopped.size:
        qsort(stopped, flow.stopped.size, sizeof(Branch), by_key)
    for i in range(flow.stopped.size):
        n_children += i == 0 or stopped[i].key != stopped[i - 1].key
        flow.directions[stopped[i].child] = n_children - 1
    return n_children


cdef inline Py_ssize_t halve(Flow* flow, const Frame* frame, const Split* split) noexcept nogil:
    """Put the rows up to a threshold first, and count them. Returns -1 if any cell is missing."""
    cdef Column column = flow.cells.columns[split.feature]
    cdef Entry* entries = flow.entries + frame.start
    cdef Entry* above = flow.scratch
    cdef Py_ssize_t i, n_below = 0, n_above = 0
    cdef double value = 0, threshold = split.threshold
    for i in range(frame.count):
        value = read(&column, entries[i].row)
        if value != value:
            break
        entries[n_below] = above[n_above] = entries[i]
        n_above += value > threshold
        n_below = i + 1 - n_above
    memcpy(entries + n_below, above, n_above * sizeof(Entry))
    return n_below if value == value else -1


cdef inline int divide(
    Flow* flow, const Node* node, const Split* splits, const Branch* branches
) except -1 nogil:
    """Sort the top frame's rows into buckets by the splits of `node`."""
    cdef Frame* frame = top(flow)
    cdef Entry* entries = flow.entries + frame.start
    cdef Py_ssize_t i, end = frame.start
    cdef int32_t child, decider
    cdef double value
    cdef Bucket* buckets
    cdef const Split* primary = &splits[node.first_split]
    flow.stopped.size, flow.buckets.size, frame.n_entered = 0, frame.first_bucket, 0
    if node.n_children == 2 and primary.kind == THRESHOLD and flow.cells.storage == DENSE:
        i = halve(flow, frame, primary)
        if i >= 0:
            frame.n_buckets, frame.n_blended = 2, 0
            buckets = <Bucket*>append(&flow.buckets, 2, sizeof(Bucket))
            buckets[0] = Bucket(frame.start, i, 0, 0)
            buckets[1] = Bucket(frame.start + i, frame.count - i, 0, 0)
            return 0
    for i in range(frame.count):
        child = choose_child(node, splits, branches, flow.cells, entries[i].row, &decider)
        flow.directions[i] = child
        if child == STOP:
            value = value_at(flow.cells, entries[i].row, primary.feature)
            (<Branch*>append(&flow.stopped, 1, sizeof(Branch)))[0] = Branch(
                value if value == value else INFINITY, i
            )
    frame.n_buckets = group_stopped(flow, node.n_children)
    buckets = <Bucket*>append(&flow.buckets, frame.n_buckets + 1, sizeof(Bucket))
    memset(buckets, 0, (frame.n_buckets + 1) * sizeof(Bucket))
    for i in range(frame.count):
        child = frame.n_buckets if flow.directions[i] == BLEND else flow.directions[i]
        flow.directions[i] = child
        buckets[child].count += 1
        buckets[child].weight += entries[i].weight
    for child in range(frame.n_buckets + 1):
        end += buckets[child].count
        buckets[child].start = end
    for i in reversed(range(frame.count)):
        buckets[flow.directions[i]].start -= 1
        flow.scratch[buckets[flow.directions[i]].start] = entries[i]
    memcpy(entries, flow.scratch + frame.start, frame.count * sizeof(Entry))
    frame.n_blended = buckets[frame.n_buckets].count
    return 0


cdef inline int enter(Flow* flow, int32_t node) except -1 nogil:
    """Push the top frame's next bucket, followed by its part of the blended rows."""
    cdef Frame* frame = top(flow)
    cdef Bucket bucket = buckets_of(flow, frame)[frame.n_entered]
    cdef Py_ssize_t i, n_copies = frame.n_blended if bucket.share > 0 else 0
    cdef Entry* copies = flow.entries + bucket.start + bucket.count
    frame.n_entered += 1
    if n_copies:
        memcpy(append(&flow.displaced, n_copies, sizeof(Entry)), copies, n_copies * sizeof(Entry))
        memmove(
            copies, flow.entries + frame.start + frame.count - n_copies, n_copies * sizeof(Entry)
        )
    for i in range(n_copies):
        copies[i].copied_at = flow.frames.size
        copies[i].weight *= bucket.share
    return push(flow, node, bucket.start, bucket.count + n_copies)


cdef inline void leave(Flow* flow, bint needs_rows) noexcept nogil:
    """Pop the top frame. Only with `needs_rows` does its parent get that bucket's rows back."""
    cdef Frame left = top(flow)[0]
    flow.frames.size -= 1
    flow.buckets.size = left.first_bucket
    if flow.frames.size == 0:
        return
    cdef Bucket bucket = buckets_of(flow, top(flow))[top(flow).n_entered - 1]
    cdef Entry* entries = flow.entries + left.start
    cdef Py_ssize_t i, n_kept = 0, n_copies = left.count - bucket.count
    if n_copies == 0:
        return
    if needs_rows and left.n_buckets:
        for i in range(left.count):
            entries[n_kept] = entries[i]
            n_kept += entries[n_kept].copied_at != flow.frames.size
    flow.displaced.size -= n_copies
    memcpy(
        entries + bucket.count,
        <Entry*>flow.displaced.data + flow.displaced.size,
        n_copies * sizeof(Entry),
    )
