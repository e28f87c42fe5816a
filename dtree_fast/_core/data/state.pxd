# What the growing kernels pass to each other.

from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t

from ..support.memory cimport Vector
from .table cimport Cells


cdef enum Criterion:
    GINI
    ENTROPY
    SQUARED_ERROR
    POISSON
    ABSOLUTE_ERROR

cdef enum Selection:
    CART
    GAIN
    GAIN_RATIO
    C45

cdef enum NominalSplit:
    SUBSET
    ONE_VS_REST
    MULTIWAY
    AUTO

cdef enum NumericSplit:
    BINARY
    RANDOM
    MDL

cdef enum MissingPolicy:
    LEARN
    SURROGATE
    OWN_BRANCH
    FRACTIONS

cdef enum:
    MISSING_RANK = 0x7FFFFFFF
    MAX_CODES = 32  # A power of two.
    CODES_PADDING = 32  # So many bytes may be read past the last code.
    ENTRIES_AHEAD = 128  # Loops that also look up rows outrun the processor's own prefetching.
    ENTRY_PADDING = 8  # A vector's worth.


cdef struct Entry:  # A cell of a sorted column.
    uint32_t row
    uint32_t key  # Twice the rank among the column's distinct values, plus a two-class label.


cdef struct Plan:  # What holds for the whole fit. See `dtree_fast._fit.params`.
    Criterion criterion
    Selection selection
    NominalSplit nominal
    NumericSplit numeric
    MissingPolicy missing
    Py_ssize_t n_columns
    Py_ssize_t n_sorted  # The columns after these are coded. See `dtree_fast._fit.codes`.
    const uint8_t* codes
    Py_ssize_t codes_per_row
    const int32_t* features  # If any column is coded, each column's place in the user's table.
    Py_ssize_t n_outputs
    Py_ssize_t max_depth
    Py_ssize_t max_leaves  # 0 for no limit.
    Py_ssize_t max_features
    Py_ssize_t min_split_rows
    Py_ssize_t min_leaf_rows
    double min_leaf_weight
    double min_decrease
    double min_impurity
    double min_score
    double min_branch_weight
    double row_weight  # The weight that counts as one row.
    double copy_weight  # If weights count copies of rows, the weight of one. Otherwise 0.
    double many_levels  # C4.5 leaves columns with this many out of its average gain.
    const int32_t* n_levels
    const uint8_t* is_boolean  # C4.5 only.
    const Py_ssize_t* slot_starts
    const int8_t* monotonic  # NULL without constraints.
    const Cells* cells
    bint is_presorted
    bint ranks_break_ties
    bint uses_lanes  # The processor has them, and no test has turned them off.
    bint uses_compress  # Likewise.
    bint lacks_missing  # Known only of dense, presorted columns.
    bint all_plain  # No column is nominal or constrained.
    Py_ssize_t small_frame_rows  # A frame of no more rows copies its entries.
    uint32_t mostly_distinct  # A column with more values than this has few equal neighbours.
    bint has_repeats  # Some dense, presorted column has no more than that.
    bint labels_in_keys  # One output of at most two classes.
    const uint32_t* n_distinct  # Per column, if presorted.
    const uint32_t* zero_ranks  # Per column, if presorted and sparse.
    const double* reciprocals  # 1 / n, and 0 at 0.
    const double* n_log_n


cdef struct Frame:
    # Rows numbered from 0, with everything known of them. A node is a run of `rows`, and the
    # same run of each sorted column. Per-output arrays hold one output after another.
    Py_ssize_t n_rows
    uint32_t* rows
    const uint32_t* origins  # Each row's place in the table, or NULL if that is its number.
    const int32_t* labels
    const double* targets
    const double* weights  # NULL if all are 1.
    Entry* entries
    Py_ssize_t stride  # From one dense column of `entries` to the next.
    int32_t* owners  # The column of each entry of a sparse table.
    double* residuals
    uint8_t* sides  # Where each row goes at a binary split,
    uint32_t* children  # and at any other.
    bint is_small  # It has few rows, and its own `entries`, with padding after each column.
    Frame* host  # The frame that holds `entries`, if this one borrows them.
    const void* keeper  # The grower that counts `n_users`.
    Py_ssize_t n_users


cdef struct Task:  # A node waiting to be grown.
    Frame* frame
    Py_ssize_t start
    Py_ssize_t n_rows
    Py_ssize_t first_entry  # Sparse tables only, with `n_entries`.
    Py_ssize_t n_entries
    Py_ssize_t shared_start  # Rows that the node holds a `share` of, beside its own.
    Py_ssize_t n_shared
    double share
    double lower  # Monotonic bounds on the node's value.
    double upper
    uint64_t seed
    int32_t node
    int32_t depth
    bint is_final  # It cannot be split, so its sorted columns were not kept up.


cdef struct Item:  # One row, or several that a tally cannot tell apart.
    double weight
    double amount  # A class's place in `present`, a weighted sum, or a rank of the target.


cdef struct Target:  # One output at one node.
    const int32_t* labels
    const double* values
    double* residuals  # Values less their mean. For absolute error, their ranks.
    double prediction
    double cost  # Weight × impurity.
    Py_ssize_t n_present
    int32_t* present  # The classes at the node, heaviest first.
    int32_t* places  # By class: its place in `present`, its rows and its weight.
    int32_t* class_rows
    double* class_weights
    Item* ranked  # Absolute error: by rank, each row's weight and distance from the median.
    Py_ssize_t state_start  # Where a tally of this output keeps its arrays, in 8-byte words.


cdef struct Site:  # The node being searched. Threads share it.
    Task task
    const uint32_t* rows
    const double* weights
    Target* targets
    double weight
    double lightest  # A weight.
    uint32_t heaviest  # A row.
    double cost  # Summed over outputs.
    double tolerance  # Gains closer than this differ by rounding alone.
    Py_ssize_t state_size
    bint is_pure


cdef struct View:  # A node's cells in one column, sorted, with missing values last.
    const Entry* entries
    Py_ssize_t n_stored  # The node's other rows hold zeros.
    Py_ssize_t n_missing
    uint32_t zero_rank
    int32_t column
    double threshold  # The random splitter's. It ranks values 0 or 1 by this.


cdef struct Columns:  # A range of columns, or of a list of them. It fits in two registers.
    const int32_t* listed
    int32_t first
    int32_t end


cdef struct Group:  # The rows of a view that hold one value.
    uint32_t rank
    uint32_t n_rows
    int32_t row  # One of them, or -1 for a sparse column's zeros.


cdef struct Groups:
    const Group* groups
    Py_ssize_t count
    Py_ssize_t n_known  # Without the last group, if its rows are missing.
    const Item* items
    const Py_ssize_t* starts  # Of each group's items, output after output.


cdef struct Candidate:  # The best split of one column.
    double gain  # Less `charge`.
    double charge  # What a search among many levels would gain by chance.
    double gap  # For ties: the ranks between the neighbours, as a share of the column's.
    double split_cost  # Weight × split information.
    double score  # C4.5: the gain less the cost of choosing a threshold.
    double middle  # Between the children's values, for monotonic bounds.
    double threshold  # The random splitter's.
    int32_t column
    int32_t order  # The last tie-break.
    int32_t kind
    int32_t missing_child  # PASS if no row is missing, or the policy places them otherwise.
    int32_t unlisted_child  # For the rare levels, or PASS.
    int32_t n_children
    uint32_t low_rank
    int32_t low_row  # As in Group. A test for presence has PRESENCE as `high_row`.
    int32_t high_row
    int32_t first_proposal
    int32_t n_proposals
    const Vector* proposals

cdef enum:
    PRESENCE = -2


cdef struct Proposal:  # A branch whose key has not been read from the table yet.
    int32_t row
    int32_t next_row  # Intervals: the first row above the bound.
    int32_t child


cdef enum Scratch:  # A thread's reusable arrays.
    CANDIDATES
    PROPOSALS
    BOUNDS
    VIEW_ENTRIES
    DENSE_ENTRIES
    MOVED_ENTRIES
    MEMBERS
    MARKS
    KEYED
    GROUPS
    ITEMS
    ITEM_STARTS
    GAINS
    CUT_VALUES
    TALLIES
    COUNTS
    SUMS
    ORDER
    CHOICES
    VECTORS
    VECTOR_STARTS
    POOLED
    N_SCRATCH


cdef struct Work:  # One thread's view of the fit.
    const Plan* plan
    const Site* site
    Vector scratch[<int>N_SCRATCH]
    uint64_t members_seed  # Identifies the node that MEMBERS describes.
    uint32_t members_stamp
    Py_ssize_t effort  # Since the last report, in about nanoseconds.
    int (*report)(void*) except -1 nogil
    void* reporter


cdef inline int spend(Work* work, Py_ssize_t effort) except -1 nogil:
    """Return to Python now and then, for Ctrl-C and the progress bar."""
    work.effort += effort
    if work.effort < 50_000_000:
        return 0
    work.effort = 0
    return work.report(work.reporter)


cdef inline bint classifies(const Plan* plan) noexcept nogil:
    return plan.criterion <= ENTROPY


cdef inline uint32_t rank_of(Entry entry) noexcept nogil:
    return entry.key >> 1


cdef inline Py_ssize_t count_below(const Entry* entries, Py_ssize_t count, uint32_t rank) noexcept nogil:
    """How many of at least one sorted entries have a lower rank, by bisection without branches."""
    cdef Py_ssize_t first = 0, half
    while count > 1:
        half = count >> 1
        first += half * (rank_of(entries[first + half - 1]) < rank)
        count -= half
    return first + (rank_of(entries[first]) < rank)


cdef inline double weight_of(const double* weights, Py_ssize_t row) noexcept nogil:
    return weights[row] if weights != NULL else 1.0


cdef inline Py_ssize_t origin_of(const Frame* frame, Py_ssize_t row) noexcept nogil:
    return <Py_ssize_t>frame.origins[row] if frame.origins != NULL else row


cdef inline const uint8_t* codes_of(const Plan* plan, const Frame* frame, Py_ssize_t row) noexcept nogil:
    return plan.codes + origin_of(frame, row) * plan.codes_per_row


cdef inline int32_t column_at(Columns columns, Py_ssize_t index) noexcept nogil:
    return columns.listed[index] if columns.listed != NULL else index


cdef inline Entry* column_of(const Task* task, Py_ssize_t column) noexcept nogil:
    """A node's run of a dense, presorted column."""
    return task.frame.entries + column * task.frame.stride + task.start


cdef inline uint64_t mixed(uint64_t seed, uint64_t salt) noexcept nogil:
    """A random number that depends on its arguments alone, so threads cannot change it."""
    # The SplitMix64 generator.
    seed += (salt + 1) * 0x9E3779B97F4A7C15ULL
    seed = (seed ^ (seed >> 30)) * 0xBF58476D1CE4E5B9ULL
    seed = (seed ^ (seed >> 27)) * 0x94D049BB133111EBULL
    return seed ^ (seed >> 31)
