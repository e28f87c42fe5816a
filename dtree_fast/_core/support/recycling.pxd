# A few freed pieces of memory, which a thread keeps for reuse. `free` would return them to the system,
# and faulting them in again would take a quarter of the time of a shallow tree.

from libc.stdlib cimport free

from .memory cimport reallocate


cdef extern from * nogil:
    """
    /* Without these, AddressSanitizer would miss overruns into a piece's slack, and uses of a spare. */
    #ifdef __SANITIZE_ADDRESS__
    #include <sanitizer/asan_interface.h>
    #include <string.h>
    /* Nothing may rely on what a spare held. */
    #define scramble(start, n_bytes) memset(start, 0xA5, n_bytes)
    #else
    #define scramble(start, n_bytes)
    #define ASAN_POISON_MEMORY_REGION(start, n_bytes) ((void)(start), (void)(n_bytes))
    #define ASAN_UNPOISON_MEMORY_REGION(start, n_bytes) ((void)(start), (void)(n_bytes))
    #endif
    """
    void scramble(void* start, size_t n_bytes)
    void poison "ASAN_POISON_MEMORY_REGION"(void* start, size_t n_bytes)
    void unpoison "ASAN_UNPOISON_MEMORY_REGION"(void* start, size_t n_bytes)


cdef enum:
    N_SPARES = 12
    MAX_SPARE_BYTES = 1 << 25


cdef struct Spares:
    size_t* pieces[<int>N_SPARES]  # Each starts with its size.


cdef inline void* obtain(Spares* spares, size_t n_bytes) except NULL nogil:
    """The smallest spare that fits well, or new memory. Any thread may `give_back` the result."""
    cdef size_t* piece = NULL
    cdef size_t n_wanted = n_bytes
    cdef int i, best = -1
    for i in range(N_SPARES):
        piece = spares.pieces[i]
        if piece != NULL and n_bytes <= piece[0] <= 4 * n_bytes + (1 << 20):
            best = i if best < 0 or piece[0] < spares.pieces[best][0] else best
    if best >= 0:
        piece, spares.pieces[best] = spares.pieces[best], NULL
    else:
        piece, n_bytes = NULL, n_bytes + (n_bytes >> 1 if n_bytes < 1 << 20 else 0)  # The next may be larger.
        reallocate(&piece, n_bytes + 16)
        piece[0] = n_bytes
    poison(piece + 2, piece[0])
    unpoison(piece + 2, n_wanted)
    scramble(piece + 2, n_wanted)
    return piece + 2


cdef inline void give_back(Spares* spares, void* memory) noexcept nogil:
    """Keep a piece for reuse, freeing the smallest spare if there is no room. NULL is ignored."""
    cdef int i, smallest = 0
    if memory == NULL:
        return
    cdef size_t* piece = <size_t*>memory - 2
    poison(memory, piece[0])
    for i in range(N_SPARES):
        if spares.pieces[i] == NULL:
            smallest = i
            break
        smallest = i if spares.pieces[i][0] < spares.pieces[smallest][0] else smallest
    if piece[0] <= MAX_SPARE_BYTES:
        piece, spares.pieces[smallest] = spares.pieces[smallest], piece
    free(piece)


cdef inline void free_spares(Spares* spares) noexcept nogil:
    cdef int i
    for i in range(N_SPARES):
        free(spares.pieces[i])
