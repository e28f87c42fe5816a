"""The grower: Hunt's recursion, on an explicit stack or best first."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.stdint cimport int32_t, uint8_t

from ..split.choice cimport choose
from ..split.parallel cimport MIMIC, PARTITION, RENUMBER, SEARCH, Hand
from .queue cimport Decision, pop_decision, push_decision
from ..data.frame cimport drop_frame, hold_frame, rehouse
from ..data.job cimport Job
from ..tree.layout cimport BLEND, PASS, STOP, Node, Split
from ..support.memory cimport Vector, append, release, reserve
from ..split.multiway cimport epsilon
from .records cimport (
    Output,
    add_nodes,
    branches_of,
    expect_splits,
    node_at,
    read_thresholds,
    release_output,
    take_arrays,
    write_split,
)
from ..split.partition cimport Division, Part, mark_rows, partition_rows, weigh_parts
from ..tree.route cimport choose_child
from ..data.state cimport (
    C45,
    FRACTIONS,
    OWN_BRANCH,
    SURROGATE,
    Candidate,
    Columns,
    Plan,
    Site,
    Task,
    classifies,
    mixed,
    origin_of,
)
from ..criteria.summary cimport Ledger, close_ledger, open_ledger, summarise
from ..split.surrogates cimport MAX_SURROGATES, UNPLACED, Primary, take_best_surrogate
from ..data.table cimport DENSE

cdef enum:
    # Lookups by row stay in the cache while a frame has no more rows than this.
    CACHED_ROWS = 1 << 15
    MIN_REHOUSED_ROWS = 256
    SUBTREES_PER_THREAD = 4


@cython.final
cdef class Grower(Hand):
    cdef Site site
    cdef Ledger ledger
    cdef Output output
    cdef Vector waiting  # Tasks, as a stack.
    cdef Vector decided  # Decisions, as a heap.
    cdef Vector deferred  # Tasks for the helpers.
    cdef Vector parts
    cdef Vector drawn  # The columns in the order drawn, and then the swaps that undo it.
    cdef Task current  # Its frame is held until the next task, or NULL.
    cdef list subtrees
    cdef object unclaimed
    # Leave each split's tolerance in its `agreement`, for `frontier.keep_best_first`.
    cdef public bint notes_tolerances

    def __init__(self, Job job not None, progress, team=None):
        Hand.__init__(self, job, progress, team)
        open_ledger(&self.work, &self.ledger, &self.site)
        self.subtrees = []
        cdef Py_ssize_t column, n_columns = job.plan.n_columns
        if job.plan.max_features < n_columns:
            reserve(&self.drawn, 2 * n_columns, sizeof(int32_t))
            for column in range(n_columns):
                (<int32_t*>self.drawn.data)[column] = column

    def __dealloc__(self):
        close_ledger(&self.ledger)
        release_output(&self.output)
        release(&self.waiting)
        release(&self.decided)
        release(&self.deferred)
        release(&self.parts)
        release(&self.drawn)

    def grow(self):
        """The record buffers of the tree, and (leaf, buffers) for each subtree to graft on."""
        return self.grow_from(self.job.root), self.subtrees

    cdef tuple grow_from(self, Task task):
        self.work.site = &self.site
        if not classifies(&self.job.plan):  # Nearly every row then gets as small a leaf as it may.
            expect_splits(&self.output, &self.job.plan, task.n_rows)
        task.node = add_nodes(&self.output, 1)
        try:
            with nogil:
                self.wait(&task)
                self.run()
                read_thresholds(&self.job.plan, &self.output)
        finally:
            self.drop_tasks()
        return take_arrays(&self.output)

    cdef inline Task* wait(self, const Task* task) except NULL nogil:
        """Put a copy of the task on the stack."""
        cdef Task* copy = <Task*>append(&self.waiting, 1, sizeof(Task))
        copy[0] = task[0]
        hold_frame(task.frame, <void*>self)
        return copy

    cdef inline void take_up(self, const Task* task) noexcept nogil:
        """Make a task the current one, with the hold that it had on its frame."""
        if self.current.frame != NULL and self.current.frame.keeper == <void*>self:
            drop_frame(self.current.frame, <void*>self)
        self.current = task[0]

    cdef void drop_tasks(self) noexcept nogil:
        cdef Py_ssize_t i
        drop_frame(self.current.frame, <void*>self)
        for i in range(self.waiting.size):
            drop_frame((<Task*>self.waiting.data)[i].frame, <void*>self)
        for i in range(self.decided.size):
            drop_frame((<Decision*>self.decided.data)[i].task.frame, <void*>self)
        for i in range(self.deferred.size):
            drop_frame((<Task*>self.deferred.data)[i].frame, <void*>self)
        self.current.frame = NULL
        self.waiting.size = self.decided.size = self.deferred.size = 0

    cdef int run(self) except -1 nogil:
        cdef Py_ssize_t max_leaves = self.job.plan.max_leaves, n_leaves = 1
        cdef Decision decision
        while self.waiting.size or (self.decided.size and n_leaves < max_leaves):
            if self.waiting.size == 0:
                decision = pop_decision(&self.decided)
                self.take_up(&decision.task)
                if n_leaves + decision.n_children - 1 <= max_leaves:
                    n_leaves += decision.n_children - 1
                    self.divide(&decision)
                continue
            self.waiting.size -= 1
            self.take_up(<Task*>self.waiting.data + self.waiting.size)
            if max_leaves:
                self.current.is_final |= n_leaves == max_leaves
            elif self.helpers is not None and self.defer():
                continue
            if not self.decide(&decision):
                self.settled_weight += self.site.weight
            elif max_leaves:
                push_decision(&self.decided, &decision)
                hold_frame(self.current.frame, <void*>self)
            else:
                self.divide(&decision)
        if self.deferred.size:
            with gil:
                self.grow_deferred()
        return 0

    cdef int defer(self) except -1 nogil:
        """Leave the current task's subtree to a helper, if it is of a size for that."""
        cdef Py_ssize_t n_rows = self.current.n_rows + self.current.n_shared, n_subtrees
        if self.current.is_final or n_rows < MIN_REHOUSED_ROWS:
            return False
        with gil:
            n_subtrees = <int>SUBTREES_PER_THREAD * len(self.helpers)
            if n_rows * n_subtrees > self.job.root.n_rows:
                return False
            (<Task*>append(&self.deferred, 1, sizeof(Task)))[0] = self.current
            self.current.frame = NULL
            # Fractional rows have copies of their parents' columns waiting, so keep those few.
            if self.job.plan.missing == FRACTIONS and self.deferred.size >= n_subtrees:
                self.grow_deferred()
        return True

    cdef int grow_deferred(self) except -1:
        cdef Task* tasks = <Task*>self.deferred.data
        cdef Py_ssize_t i
        by_size = sorted([(-tasks[i].n_rows, i) for i in range(self.deferred.size)])
        self.unclaimed = iter(by_size)
        self.team.map(self._grow_unclaimed, self.helpers)
        for i in range(self.deferred.size):
            drop_frame(tasks[i].frame, <void*>self)
        self.deferred.size = 0
        return 0

    def _grow_unclaimed(self, Grower helper):
        cdef Task task
        for _, index in self.unclaimed:
            task = (<Task*>self.deferred.data)[<Py_ssize_t>index]
            self.subtrees.append((task.node, helper.grow_from(task)))

    cdef inline bint needs_own_frame(self) noexcept nogil:
        cdef const Task* task = &self.current
        cdef const Plan* plan = &self.job.plan
        if task.n_shared:
            return True
        if task.node == 0 and task.depth > 0:  # A helper must not write where the others read.
            return True
        if task.is_final or not plan.is_presorted:
            return False
        if task.n_rows <= plan.small_frame_rows and not task.frame.is_small:
            return task.n_rows >= 16 and task.depth + 2 < plan.max_depth
        # Two unweighted classes need only one byte a row, for its side.
        cdef int shift = 3 if plan.labels_in_keys and task.frame.weights == NULL else 0
        cdef Py_ssize_t n_lookups = task.frame.n_rows >> shift
        # Lookups that miss the last cache too repay a move sooner.
        return n_lookups > CACHED_ROWS and (
            MIN_REHOUSED_ROWS <= task.n_rows <= task.frame.n_rows >> (2 if n_lookups > 1 << 22 else 3)
        )

    cdef inline bint may_split(self, Py_ssize_t n_rows, double weight, int depth) noexcept nogil:
        cdef const Plan* plan = &self.job.plan
        return (
            depth < plan.max_depth
            and n_rows >= plan.min_split_rows
            and weight >= 2 * plan.min_branch_weight - epsilon() * plan.row_weight
        )

    cdef int decide(self, Decision* decision) except -1 nogil:
        """Describe the current node, and return whether it has a split."""
        cdef const Plan* plan = &self.job.plan
        cdef Site* site = &self.site
        cdef bint borrows = self.needs_own_frame() and rehouse(plan, &self.current, <void*>self)
        site.task = self.current
        cdef Node* node = node_at(&self.output, site.task.node)
        node.first_value = self.output.values.size
        summarise(&self.work, &self.ledger, site, &self.output.values)
        node.n_values, node.n_rows = self.output.values.size - node.first_value, site.task.n_rows
        node.weight, node.impurity = site.weight, site.cost / (site.weight * plan.n_outputs)
        if site.is_pure or site.task.is_final:
            return False
        if (
            not self.may_split(site.task.n_rows, site.weight, site.task.depth)
            or node.impurity * (1 + 64 * DBL_EPSILON) < plan.min_impurity
        ):
            return False
        if plan.selection == C45 and (
            site.weight - site.targets.class_weights[site.targets.present[0]]
            < epsilon() * plan.row_weight
        ):
            return False
        if borrows:
            self.do_columns(RENUMBER, Columns(NULL, 0, plan.n_sorted))
        cdef const Candidate* best = self.search()
        if best == NULL:
            return False
        cdef double gain = best.gain + best.charge
        if gain + site.tolerance < plan.min_decrease * plan.n_outputs:
            return False
        write_split(&self.work, best, &self.output, &decision.split)
        decision.split.improvement = gain if gain > site.tolerance else 0
        if self.notes_tolerances:
            decision.split.agreement = site.tolerance
        decision.task, decision.tolerance, decision.middle = site.task, site.tolerance, best.middle
        decision.low_rank, decision.missing_child = best.low_rank, best.missing_child
        decision.n_children = best.n_children
        return True

    cdef const Candidate* search(self) except? NULL nogil:
        cdef const Plan* plan = &self.job.plan
        cdef int32_t* drawn = <int32_t*>self.drawn.data
        cdef Py_ssize_t n_columns = plan.n_columns, n_drawn = 0, first, other
        cdef const Candidate* best = NULL
        if drawn == NULL:
            self.do_columns(SEARCH, Columns(NULL, 0, n_columns))
            return choose(&self.work)
        while best == NULL and n_drawn < n_columns:
            first = n_drawn
            while n_drawn < max(plan.max_features, first + 1):
                other = n_drawn + (
                    (mixed(self.site.task.seed, ~n_drawn) >> 32) * (n_columns - n_drawn) >> 32
                )
                drawn[n_drawn], drawn[other] = drawn[other], drawn[n_drawn]
                drawn[n_columns + n_drawn] = other
                n_drawn += 1
            self.do_columns(SEARCH, Columns(drawn, first, n_drawn))
            best = choose(&self.work)
        for first in reversed(range(n_drawn)):
            other = drawn[n_columns + first]
            drawn[first], drawn[other] = drawn[other], drawn[first]
        return best

    cdef int divide(self, const Decision* decision) except -1 nogil:
        """Give the current node its split, and its children their rows."""
        cdef const Plan* plan = &self.job.plan
        cdef Site* site = &self.site
        site.task = decision.task
        site.rows, site.weights = site.task.frame.rows + site.task.start, site.task.frame.weights
        cdef Py_ssize_t n_children = decision.n_children
        cdef Py_ssize_t first_child = add_nodes(&self.output, n_children)
        cdef Node* node = node_at(&self.output, site.task.node)
        node.first_child, node.n_children = first_child, n_children
        node.first_split, node.n_splits = self.output.splits.size, 1
        (<Split*>append(&self.output.splits, 1, sizeof(Split)))[0] = decision.split
        cdef bint holds_back = plan.missing == SURROGATE or plan.missing == FRACTIONS
        cdef Division division = Division(
            &decision.split, branches_of(&self.output), decision.low_rank,
            n_children if holds_back else decision.missing_child, n_children + holds_back,
            <Part*>reserve(&self.parts, n_children + 1, sizeof(Part)),
            n_children == 2 and plan.missing != FRACTIONS,
        )
        cdef Part* parts = division.parts
        mark_rows(&self.work, &division)
        if plan.missing == OWN_BRANCH or plan.missing == FRACTIONS:
            node.fallback = STOP if plan.missing == OWN_BRANCH else BLEND
        elif decision.missing_child != PASS:
            node.fallback = decision.missing_child
        else:
            node.fallback = parts[0].weight <= parts[1].weight * (1 + 1e-12)
        if plan.missing == SURROGATE:
            self.add_surrogates(node, &division)
        partition_rows(&self.work, &division)
        if self.queue_children(decision, first_child, &division) and (
            plan.is_presorted and plan.cells.storage == DENSE and plan.n_sorted
        ):
            self.division = &division
            self.do_columns(PARTITION, Columns(NULL, 0, plan.n_sorted))
        return 0

    cdef int add_surrogates(self, Node* node, Division* division) except -1 nogil:
        """Record the node's surrogates, and place by them the rows that its split could not."""
        cdef const Plan* plan = &self.job.plan
        cdef const Site* site = &self.site
        cdef Primary primary
        primary.column, primary.places_all = division.split.feature, division.parts[2].n_rows == 0
        primary.weights[0], primary.weights[1] = division.parts[0].weight, division.parts[1].weight
        self.primary = &primary
        self.do_columns(MIMIC, Columns(NULL, 0, plan.n_columns))
        cdef double majority = max(primary.weights[0], primary.weights[1])
        cdef double minority = min(primary.weights[0], primary.weights[1])
        cdef const Candidate* found = take_best_surrogate(&self.work)
        cdef Split* split
        while found != NULL and node.n_splits <= MAX_SURROGATES:
            split = <Split*>append(&self.output.splits, 1, sizeof(Split))
            write_split(&self.work, found, &self.output, split)
            split.agreement = min(found.gain / (majority + minority), 1.0)
            split.improvement = division.split.improvement * min((found.gain - majority) / minority, 1.0)
            node.n_splits += 1
            found = take_best_surrogate(&self.work)
        division.n_parts = 2
        if primary.places_all:
            return 0
        cdef uint8_t* sides = site.task.frame.sides
        cdef Py_ssize_t i
        cdef int32_t decider
        for i in range(site.task.n_rows):
            if sides[site.rows[i]] == UNPLACED:
                sides[site.rows[i]] = choose_child(
                    node, <Split*>self.output.splits.data, branches_of(&self.output), plan.cells,
                    origin_of(site.task.frame, site.rows[i]), &decider,
                )
        weigh_parts(&self.work, division)
        return 0

    cdef int queue_children(
        self, const Decision* decision, Py_ssize_t first_child, const Division* division
    ) except -1 nogil:
        """Returns whether any child may be split."""
        cdef const Plan* plan = &self.job.plan
        cdef const Part* parts = division.parts
        cdef Py_ssize_t n_children = decision.n_children, child, last = n_children - 1, turn
        cdef Part shared = parts[n_children] if division.n_parts > n_children else Part(0, 0, 0, 0, 0)
        cdef int sign = plan.monotonic[decision.split.feature] if plan.monotonic != NULL else 0
        cdef double known_weight = 0, middle
        cdef bint any_may_split = False
        cdef Task* task
        for child in range(n_children):
            known_weight += parts[child].weight
            # A frame lives until its last child starts, so the largest child goes last.
            if shared.n_rows and parts[child].n_rows > parts[last].n_rows:
                last = child
        for turn in reversed(range(n_children)):
            child = last if turn == n_children - 1 else n_children - 1 if turn == last else turn
            if parts[child].n_rows == 0:
                continue
            task = self.wait(&decision.task)
            task.node, task.depth = first_child + child, task.depth + 1
            task.start, task.n_rows = parts[child].start, parts[child].n_rows
            task.first_entry, task.n_entries = parts[child].first_entry, parts[child].n_entries
            task.share = parts[child].weight / known_weight
            task.shared_start, task.n_shared = shared.start, shared.n_rows
            task.seed = mixed(task.seed, child)
            middle = min(max(decision.middle, task.lower), task.upper)
            if sign and (sign > 0) == (child == 0):
                task.upper = middle
            elif sign:
                task.lower = middle
            task.is_final = not self.may_split(
                task.n_rows + task.n_shared, parts[child].weight + task.share * shared.weight,
                task.depth,
            )
            any_may_split |= not task.is_final
        return any_may_split
