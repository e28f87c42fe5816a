"""Making and freeing blocks of rows."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from ..support.recycling cimport Spares, give_back, obtain
from .dataset cimport TableFacts
from .params cimport CLASS_WEIGHTS, TARGET_RANKS, Statistic


cdef RowBlock* new_block(
    const TableFacts* data, Statistic statistic, Py_ssize_t n_rows, Spares* keeper
) except NULL nogil:
    """A block with its working arrays and one user. The caller gives it targets and weights."""
    cdef size_t n_targets = 0 if statistic == CLASS_WEIGHTS else n_rows * data.n_outputs
    cdef char* space = <char*>obtain(keeper, sizeof(RowBlock) + 8 * n_targets + 13 * n_rows + 64)
    cdef Py_ssize_t row
    cdef RowBlock* block = <RowBlock*>carve(&space, sizeof(RowBlock))
    memset(block, 0, sizeof(RowBlock))
    block.n_rows, block.n_users, block.keeper = n_rows, 1, keeper
    block.row_ids = <uint32_t*>carve(&space, 4 * n_rows)
    block.sides = <uint8_t*>carve(&space, n_rows)
    memset(block.sides, 0, n_rows)  # A constant column's entries may name a row that was never marked.
    if statistic == TARGET_RANKS:
        block.target_ranks = <uint32_t*>carve(&space, 4 * n_targets)
    else:
        block.residuals = <double*>carve(&space, 8 * n_targets)
    block.new_numbers = <uint32_t*>carve(&space, 4 * n_rows)
    block.branches = <uint32_t*>carve(&space, 4 * n_rows)
    for row in range(n_rows):
        block.row_ids[row] = row
    return block


cdef void* add_storage(RowBlock* block, size_t n_bytes) except NULL nogil:
    """Memory that lives as long as the block. It can have four such pieces."""
    cdef void** piece = &block.storage[0]
    while piece[0] != NULL:
        piece += 1
        if piece == &block.storage[0] + sizeof(block.storage) // sizeof(void*):
            with gil:
                raise AssertionError("A block has no room for another piece of memory.")
    piece[0] = obtain(block.keeper, n_bytes + 64)
    return piece[0]


cdef void drop_block(RowBlock* block, Spares* keeper) noexcept nogil:
    """Give up one use of a block, and free it if that was the last."""
    cdef RowBlock* lender
    cdef size_t i
    while block != NULL and block.keeper == keeper:
        block.n_users -= 1
        if block.n_users:
            return
        for i in range(sizeof(block.storage) // sizeof(void*)):
            give_back(keeper, block.storage[i])
        lender = block.lender
        give_back(keeper, block)
        block = lender
