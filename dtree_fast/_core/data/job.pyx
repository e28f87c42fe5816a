"""What one fit works from: the rules as a `Plan`, and the root's rows."""

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t
from libc.stdlib cimport free

from ..tree.buffers cimport address
from ..split.candidates cimport is_plain
from .frame cimport new_frame
from ..criteria.impurity cimport x_log_x
from ..support.lanes cimport has_lanes
from ..support.memory cimport release, reserve
from .state cimport (
    CART,
    ENTROPY,
    MISSING_RANK,
    MULTIWAY,
    OWN_BRANCH,
    RANDOM,
    Entry,
    Frame,
    classifies,
    column_of,
    rank_of,
)
from .table cimport DENSE, Column, Table

import numpy as np

# In the order of the enums in state.pxd.
CRITERIA = "gini", "entropy", "squared_error", "poisson", "absolute_error"
SELECTIONS = "cart", "gain", "gain_ratio", "c45"
NOMINAL_SPLITS = "subset", "one_vs_rest", "multiway", "auto"
NUMERIC_SPLITS = "binary", "random", "intervals"
MISSING_POLICIES = "learn", "surrogate", "branch", "blend"

cdef extern from "split/compress.h":
    bint has_compress()

cdef int vector_bits = 512


def limit_vector_bits(int bits):
    """For the tests, which show that the tree is the same on processors with narrower vectors."""
    global vector_bits
    vector_bits = bits


def uses_lanes():
    return vector_bits > 0 and has_lanes() != 0


cdef class Job:
    """See `dtree_fast._fit.rows` for the arguments. Growing reorders `columns` in place."""

    def __init__(self, rules, rows, columns, coded=None):
        cdef Plan* plan = &self.plan
        cdef Table table = rows.table
        cdef Py_ssize_t n_rows = rows.targets.shape[1], count
        self.arrays = [table]
        plan.criterion = CRITERIA.index(rules.criterion)
        plan.selection = SELECTIONS.index(rules.selection)
        plan.nominal = NOMINAL_SPLITS.index(rules.nominal)
        plan.numeric = NUMERIC_SPLITS.index(rules.numeric)
        plan.missing = MISSING_POLICIES.index(rules.missing)
        if (plan.selection == CART) == (plan.nominal == MULTIWAY or plan.missing >= OWN_BRANCH):
            raise ValueError("Only ID3 and C4.5 make multiway splits and branches for missing rows.")
        plan.cells, plan.n_columns = &table.cells, table.cells.n_columns
        plan.n_outputs = len(rules.n_classes)
        plan.max_depth, plan.max_leaves = rules.max_depth, rules.max_leaves or 0
        plan.max_features = min(rules.max_features, plan.n_columns)
        plan.min_split_rows, plan.min_leaf_rows = rules.min_split_rows, rules.min_leaf_rows
        plan.min_score = rules.min_score
        plan.min_leaf_weight = rules.min_leaf_weight / rows.weight_unit
        plan.min_impurity = rows.scaled_impurity(rules.min_impurity)
        plan.min_decrease = rows.scaled_impurity(rules.min_decrease / rows.weight_unit)
        plan.row_weight = rules.row_weight / rows.weight_unit
        plan.min_branch_weight = rules.min_branch_weight * plan.row_weight
        plan.copy_weight = rows.copy_weight if rules.weights_may_count else 0
        plan.many_levels = rules.many_levels
        plan.n_sorted = plan.n_columns
        n_levels, monotonic = rules.n_levels, rules.monotonic
        n_distinct = None if columns is None else columns.n_distinct
        if coded is not None:
            features = self.put_coded_last(coded)
            n_levels, monotonic = n_levels[features], None if monotonic is None else monotonic[features]
            n_distinct = np.concatenate([n_distinct, coded.n_distinct])
        plan.n_levels = <const int32_t*>self.pin(n_levels, np.int32)
        plan.is_boolean = <const uint8_t*>self.pin(rules.is_boolean, np.uint8)
        plan.monotonic = <const int8_t*>self.pin(monotonic, np.int8)
        slot_starts = [0]
        for count in rules.n_classes.tolist():
            slot_starts.append(slot_starts[len(slot_starts) - 1] + count)
        plan.slot_starts = <const Py_ssize_t*>self.pin(slot_starts, np.intp)
        plan.labels_in_keys = rows.key_labels is not None
        plan.uses_lanes, plan.uses_compress = uses_lanes(), vector_bits >= 512 and has_compress() != 0
        plan.is_presorted = columns is not None
        plan.ranks_break_ties = (
            plan.selection == CART and plan.numeric != RANDOM and plan.max_features == plan.n_columns
        )

        if plan.cells.storage == DENSE:
            # The sides of 1,024 rows fit in two vector registers. The copy must also stay small.
            plan.small_frame_rows = min(1024, max(n_rows // 16, (1 << 18) // max(plan.n_sorted, 1)))
        plan.mostly_distinct = n_rows // 2
        plan.all_plain = True
        for count in range(plan.n_columns):
            plan.all_plain &= is_plain(plan, count)

        cdef char* unused
        cdef Frame* frame = new_frame(plan, n_rows, 0, &unused)
        self.root = Task(
            frame, 0, n_rows, 0, 0, 0, 0, 1.0, -INFINITY, INFINITY, rules.seed, 0, 0, False
        )
        self.root_weight = rows.total_weight
        frame.origins = <const uint32_t*>self.pin(rows.origins, np.uint32)
        frame.weights = <const double*>self.pin(rows.weights, np.float64)
        if classifies(plan):
            frame.labels = <const int32_t*>self.pin(rows.targets, np.int32)
        else:
            frame.targets = <const double*>self.pin(rows.targets, np.float64)
        if columns is not None:
            frame.entries, frame.stride = <Entry*>self.pin(columns.entries, np.uint64), n_rows
            frame.owners = <int32_t*>self.pin(columns.owners, np.int32)
            plan.n_distinct = <const uint32_t*>self.pin(n_distinct, np.uint32)
            plan.zero_ranks = <const uint32_t*>self.pin(columns.zero_ranks, np.uint32)
            self.root.n_entries = 0 if columns.owners is None else len(columns.owners)
            plan.lacks_missing = columns.owners is None
            for count in range(plan.n_sorted if plan.lacks_missing else 0):
                plan.lacks_missing &= rank_of(column_of(&self.root, count)[n_rows - 1]) != MISSING_RANK
                plan.has_repeats |= plan.n_distinct[count] <= plan.mostly_distinct
        elif rules.nominal == "auto":
            plan.n_distinct = <const uint32_t*>self.pin(rows.count_levels(n_levels), np.uint32)

        if frame.weights != NULL:
            return
        cdef double* terms = <double*>reserve(&self.table_of_terms, n_rows + 1, sizeof(double))
        terms[0] = 0
        with nogil:
            if plan.criterion == ENTROPY:
                plan.n_log_n = terms
                for count in range(1, n_rows + 1):
                    terms[count] = x_log_x(count)
            else:
                plan.reciprocals = terms
                for count in range(1, n_rows + 1):
                    terms[count] = 1.0 / <int32_t>count

    cdef object put_coded_last(self, coded):
        """Renumber the columns, and return their places in the table."""
        cdef Plan* plan = &self.plan
        cdef Py_ssize_t column
        features = np.concatenate([coded.others, coded.columns])
        plan.features = <const int32_t*>self.pin(features, np.int32)
        plan.codes, plan.codes_per_row = <const uint8_t*>self.pin(coded.codes, np.uint8), coded.codes.shape[1]
        plan.n_sorted = len(coded.others)
        cdef Column* sources = <Column*>reserve(&self.sources, plan.n_columns, sizeof(Column))
        for column in range(plan.n_columns):
            sources[column] = plan.cells.columns[plan.features[column]]
        self.cells = plan.cells[0]
        self.cells.columns, self.cells.is_matrix, plan.cells = sources, False, &self.cells
        return features

    cdef const void* pin(self, array, dtype) except? NULL:
        """The address of an array, which then lives as long as the job. None gives NULL."""
        if array is None:
            return NULL
        array = np.ascontiguousarray(array, dtype).reshape(-1)
        if not array.flags.aligned:  # As when it comes out of a Dask message.
            array = array.copy()
        self.arrays.append(array)
        return address(array.view("u1"))

    def __dealloc__(self):
        free(self.root.frame)
        release(&self.table_of_terms)
        release(&self.sources)
