# Quadrature TreeSHAP: one walk of a tree gives some rows' path-dependent SHAP values.
#
# Along a path, a column has a `share`, the part of the row that its splits let through, and a
# `cover`, the part of the training weight that they let through. If each column is known with
# probability t, a leaf is reached with probability
#
#     reach(t) = product over columns of factor(t),  where  factor(t) = t share + (1 - t) cover.
#
# A column's Shapley value is the integral from 0 to 1 of the sum over leaves of
#
#     answer * reach(t) * (share - cover) / factor(t).
#
# That is a polynomial in t, so a few Gauss-Legendre points give its integral. Each edge credits its
# column for all the leaves below at once, and takes back what the column's previous edge on the path
# credits for them. No polynomial is expanded or divided, so depth costs no precision.
#
# A batch of rows walks the tree together, one row in each lane of a vector. A lone row fills the
# lanes with its points instead.

from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from .layout cimport BLEND, STOP, Node, Records, Value
from .route cimport choose_child
from ..data.table cimport Cells
from ..support.lanes cimport Lanes, either, spread, summed, unless_above


cdef enum:
    BATCH_ROWS = 32


cdef struct Ancestor:  # An inner node on the current path.
    const Node* node
    int32_t next_child
    int32_t last_edge  # The top of the stack of edges at this node.
    int32_t first_subtotal
    bint any_stops
    int32_t n_deciding
    int32_t deciding[BATCH_ROWS + 1]  # The different columns that placed the batch's rows.
    double decider[BATCH_ROWS]  # For each row, the column that placed it.
    double choice[BATCH_ROWS]  # For each row, its child, or STOP or BLEND.


cdef struct Link:  # An item of a stack, chained to the earlier one for the same column or slot.
    int32_t key
    int32_t earlier


cdef struct Walk:
    Records tree
    bint is_classifier
    int32_t first_slot  # Lower slots are left to the caller.
    Py_ssize_t n_slots
    const int32_t* places  # Each column's position in the result.
    Lanes* points
    Lanes* weights
    Py_ssize_t n_points  # Counted in vectors, which for a lone row hold several.
    bint is_lone_row
    double scale

    const Cells* cells
    Py_ssize_t first_row
    Py_ssize_t n_rows
    Py_ssize_t n_vectors
    double* out
    Py_ssize_t row_stride

    Ancestor* ancestors
    # The path's edges. For each vector of rows an edge holds its column's share and cover so far,
    # then reach at each point, then 1 / factor at each point. Edge 0 stands for an untested column.
    Lanes* edges
    Link* edge_links
    int32_t* latest_edge
    int32_t last_edge
    # Sums of answer * reach over the finished leaves below each ancestor. Only the slots that occur
    # there have one, so that many classes cost little.
    Lanes* subtotals
    Link* subtotal_links
    int32_t* latest_subtotal
    int32_t n_subtotals


cdef inline double stopping_cover(const Records* tree, const Node* node) noexcept nogil:
    """The part of an inner node's training weight that went to no child."""
    cdef double left = node.weight
    cdef int32_t child
    for child in range(node.first_child, node.first_child + node.n_children):
        left -= tree.nodes[child].weight
    return left / node.weight if left > 1e-9 * node.weight else 0.0  # Any less is rounding.


cdef inline Lanes* edge_at(const Walk* walk, Py_ssize_t edge) noexcept nogil:
    return walk.edges + edge * walk.n_vectors * (2 + 2 * walk.n_points)


cdef inline Lanes* subtotal_at(const Walk* walk, Py_ssize_t subtotal) noexcept nogil:
    return walk.subtotals + subtotal * walk.n_vectors * walk.n_points


cdef inline Lanes if_equal(Lanes a, Lanes b, Lanes x) noexcept nogil:
    return unless_above((a - b) * (a - b), spread(0.0), x)


cdef inline void enter_ancestor(Walk* walk, Ancestor* ancestor, const Node* node) noexcept nogil:
    """Route the batch's rows at an inner node, whether or not they reach it."""
    cdef Node own = node[0]  # Copies, which the compiler can keep in registers.
    cdef Cells cells = walk.cells[0]
    cdef Records tree = walk.tree
    cdef int32_t primary = tree.splits[own.first_split].feature, column, child, rank, seen
    cdef Py_ssize_t row, first_row = walk.first_row
    ancestor.node, ancestor.next_child, ancestor.any_stops = node, 0, False
    ancestor.last_edge, ancestor.first_subtotal = walk.last_edge, walk.n_subtotals
    ancestor.n_deciding, ancestor.deciding[0] = 1, primary
    for row in range(walk.n_vectors):
        (<Lanes*>ancestor.decider)[row] = spread(<double>primary)
        (<Lanes*>ancestor.choice)[row] = spread(0.0)
    for row in range(walk.n_rows):
        child = choose_child(&own, tree.splits, tree.branches, &cells, first_row + row, &rank)
        ancestor.choice[row] = child
        if child == STOP:
            ancestor.any_stops = True
        if 0 < rank < own.n_splits:
            ancestor.decider[row] = column = tree.splits[own.first_split + rank].feature
            seen = 0
            while seen < ancestor.n_deciding and ancestor.deciding[seen] != column:
                seen += 1
            ancestor.deciding[seen] = column
            ancestor.n_deciding = max(ancestor.n_deciding, seen + 1)
    if walk.is_lone_row:
        (<Lanes*>ancestor.decider)[0] = spread(ancestor.decider[0])
        (<Lanes*>ancestor.choice)[0] = spread(ancestor.choice[0])


cdef inline void push_edge(
    Walk* walk, const Ancestor* ancestor, int32_t column, int32_t child, double child_cover
) noexcept nogil:
    """Extend the path to a child, or to STOP, for the rows that `column` placed."""
    cdef int32_t place = walk.places[column]
    cdef const Lanes* above = edge_at(walk, walk.last_edge)
    cdef const Lanes* earlier = edge_at(walk, walk.latest_edge[place])
    walk.last_edge += 1
    walk.edge_links[walk.last_edge] = Link(place, walk.latest_edge[place])
    walk.latest_edge[place] = walk.last_edge

    cdef Lanes* edge = edge_at(walk, walk.last_edge)
    cdef const Lanes* points = walk.points
    cdef Py_ssize_t vector, point, n = walk.n_points
    cdef Lanes one = spread(1.0), zero = spread(0.0), choice, share, cover, other, factor
    cdef Lanes least, slope
    cdef Lanes tiny = spread(1e-150)  # Keeps a factor invertible where share and cover are both zero.
    for vector in range(walk.n_vectors):
        choice, cover = (<const Lanes*>ancestor.choice)[vector], spread(child_cover)
        share = if_equal(choice, spread(<double>child), one)
        share = share + if_equal(choice, spread(<double>BLEND), cover)
        if ancestor.n_deciding > 1:  # The rows that another column placed pass unchanged.
            other = (<const Lanes*>ancestor.decider)[vector] - spread(<double>column)
            share = either(other * other, zero, one, share)
            cover = either(other * other, zero, one, cover)
        share, cover = share * earlier[0], cover * earlier[1]
        edge[0], edge[1] = share, cover
        least, slope = cover + tiny, share - cover
        for point in range(n):
            factor = least + points[point] * slope
            edge[2 + point] = above[2 + point] * (factor * earlier[2 + n + point])
            edge[2 + n + point] = one / factor
        edge += 2 + 2 * n
        above += 2 + 2 * n
        earlier += 2 + 2 * n


cdef inline void pop_edges(Walk* walk, const Ancestor* ancestor) noexcept nogil:
    cdef Link link
    while walk.last_edge > ancestor.last_edge:
        link = walk.edge_links[walk.last_edge]
        walk.latest_edge[link.key] = link.earlier
        walk.last_edge -= 1


cdef inline void integrate(
    const Walk* walk, int32_t index, const Lanes* below, Py_ssize_t stride, double* credit
) noexcept nogil:
    """Write each row's credit at an edge, given the sums over the leaves `below` it."""
    cdef const Lanes* edge = edge_at(walk, index)
    cdef const Lanes* earlier = edge_at(walk, walk.edge_links[index].earlier)
    cdef Py_ssize_t vector, point, n = walk.n_points
    cdef Lanes given, taken
    for vector in range(walk.n_vectors):
        given = spread(0.0)
        taken = spread(0.0)
        for point in range(n):
            given = given + below[point] * edge[2 + n + point]
            taken = taken + below[point] * earlier[2 + n + point]
        (<Lanes*>credit)[vector] = given * (edge[0] - edge[1]) - taken * (earlier[0] - earlier[1])
        edge += 2 + 2 * n
        earlier += 2 + 2 * n
        below += stride


cdef inline void add_credit(
    const Walk* walk, int32_t edge, int32_t slot, const double* credit, double times
) noexcept nogil:
    cdef double* out = walk.out + walk.edge_links[edge].key * walk.n_slots + slot
    cdef Py_ssize_t row, stride = walk.row_stride
    if walk.is_lone_row:
        out[0] += times * summed((<const Lanes*>credit)[0])
        return
    for row in range(walk.n_rows):
        out[row * stride] += times * credit[row]


cdef inline void finish_leaf(Walk* walk, const Ancestor* ancestor, const Node* answering) noexcept nogil:
    """Credit the edges from `ancestor` to a leaf, and add the leaf to the ancestor's subtotals."""
    cdef const Value* values = walk.tree.values + answering.first_value
    cdef const Lanes* reach = edge_at(walk, walk.last_edge) + 2
    cdef Py_ssize_t n = walk.n_points, vector, point
    cdef double unit = walk.scale / answering.weight if walk.is_classifier else walk.scale
    cdef double credit[BATCH_ROWS]
    cdef int32_t edge, at, slot, first = values[0].slot < walk.first_slot
    cdef Lanes* subtotal
    cdef Lanes answer, term
    cdef bint is_new
    for edge in range(ancestor.last_edge + 1, walk.last_edge + 1):
        integrate(walk, edge, reach, 2 + 2 * n, credit)
        for at in range(first, answering.n_values):
            add_credit(walk, edge, values[at].slot, credit, values[at].amount * unit)
    for at in range(first, answering.n_values):
        slot, answer = values[at].slot, spread(values[at].amount * unit)
        is_new = walk.latest_subtotal[slot] < ancestor.first_subtotal
        if is_new:
            walk.subtotal_links[walk.n_subtotals] = Link(slot, walk.latest_subtotal[slot])
            walk.latest_subtotal[slot] = walk.n_subtotals
            walk.n_subtotals += 1
        subtotal = subtotal_at(walk, walk.latest_subtotal[slot])
        for vector in range(walk.n_vectors):
            for point in range(n):
                term = answer * reach[vector * (2 + 2 * n) + point]
                subtotal[point] = term if is_new else subtotal[point] + term
            subtotal += n


cdef inline void finish_subtree(Walk* walk, const Ancestor* ancestor, int32_t first) noexcept nogil:
    """Credit the edges from `ancestor` to an inner child, whose subtotals start at `first`."""
    cdef double credit[BATCH_ROWS]
    cdef Py_ssize_t at, size = walk.n_vectors * walk.n_points
    cdef int32_t edge, index, n_kept = first
    cdef const Lanes* subtotal
    cdef Lanes* merged
    cdef Link link
    for index in range(first, walk.n_subtotals):
        link, subtotal = walk.subtotal_links[index], subtotal_at(walk, index)
        for edge in range(ancestor.last_edge + 1, walk.last_edge + 1):
            integrate(walk, edge, subtotal, walk.n_points, credit)
            add_credit(walk, edge, link.key, credit, 1.0)
        if link.earlier >= ancestor.first_subtotal:  # A sibling had this slot too.
            merged = subtotal_at(walk, link.earlier)
            for at in range(size):
                merged[at] = merged[at] + subtotal[at]
            walk.latest_subtotal[link.key] = link.earlier
            continue
        if n_kept < index:
            memcpy(subtotal_at(walk, n_kept), subtotal, size * sizeof(Lanes))
        walk.subtotal_links[n_kept], walk.latest_subtotal[link.key] = link, n_kept
        n_kept += 1
    walk.n_subtotals = n_kept


cdef inline void start_batch(Walk* walk) noexcept nogil:
    cdef Lanes* edge = walk.edges
    cdef Py_ssize_t _vector, point, n = walk.n_points
    for _vector in range(walk.n_vectors):
        edge[0], edge[1] = spread(1.0), spread(1.0)
        for point in range(n):
            # Every reach then carries its point's weight, and an integral is a plain sum.
            edge[2 + point], edge[2 + n + point] = walk.weights[point], spread(1.0)
        edge += 2 + 2 * n
    walk.last_edge = walk.n_subtotals = 0
    memset(walk.latest_subtotal, -1, walk.n_slots * sizeof(int32_t))


cdef inline void walk_batch(Walk* walk) noexcept nogil:
    """Visit the tree depth first. Staying at an inner node counts as its last child, a leaf."""
    cdef Ancestor* ancestor = walk.ancestors
    cdef const Node* node = walk.tree.nodes
    cdef const Node* below
    cdef int32_t child, rank
    cdef double cover
    cdef bint is_leaf
    start_batch(walk)
    enter_ancestor(walk, ancestor, node)
    while True:
        node, child = ancestor.node, ancestor.next_child
        ancestor.next_child += 1
        if child < node.n_children:
            below = &walk.tree.nodes[node.first_child + child]
            cover, is_leaf = below.weight / node.weight, below.n_children == 0
            if below.n_values == 0:  # An empty leaf answers as its parent does.
                below = node
        elif child == node.n_children:
            child, below, cover, is_leaf = STOP, node, stopping_cover(&walk.tree, node), True
            if not (cover or ancestor.any_stops):
                continue
        elif ancestor == walk.ancestors:
            return
        else:
            ancestor -= 1
            finish_subtree(walk, ancestor, ancestor[1].first_subtotal)
            pop_edges(walk, ancestor)
            continue
        if is_leaf and walk.tree.values[below.first_value + below.n_values - 1].slot < walk.first_slot:
            continue
        for rank in range(ancestor.n_deciding):
            push_edge(walk, ancestor, ancestor.deciding[rank], child, cover)
        if is_leaf:
            finish_leaf(walk, ancestor, below)
            pop_edges(walk, ancestor)
        else:
            ancestor += 1
            enter_ancestor(walk, ancestor, below)
