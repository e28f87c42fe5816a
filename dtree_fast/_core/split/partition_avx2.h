/* Reorder four 8-byte entries at once. Only in a VECTORISED function, and where CAN_SHUFFLE. */
#pragma once
#include "support/lanes.h"

#define CAN_SHUFFLE (N_LANES == 4)
#if CAN_SHUFFLE
/* `order` lists the eight 4-byte halves. */
VECTORISED static inline void shuffle_four(const void *from, const void *order, void *to, void *also_to) {
    __m256i four = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(from), _mm256_loadu_si256(order));
    _mm256_storeu_si256(to, four);
    _mm256_storeu_si256(also_to, four);
}

VECTORISED static inline void reverse_four(const void *from, void *to) {
    _mm256_storeu_si256(to, _mm256_permute4x64_epi64(_mm256_loadu_si256(from), _MM_SHUFFLE(0, 1, 2, 3)));
}

/* The halves of eight entries are gathered into two vectors, reordered, and put back. */
VECTORISED static inline void shuffle_eight(void *entries, const void *order) {
    __m256 low = _mm256_loadu_ps(entries), high = _mm256_loadu_ps((float *)entries + 8);
    __m256i mixed = _mm256_setr_epi32(0, 1, 4, 5, 2, 3, 6, 7);  /* Where the shuffles below leave each entry. */
    __m256i places = _mm256_permutevar8x32_epi32(mixed, _mm256_permutevar8x32_epi32(_mm256_loadu_si256(order), mixed));
    __m256 rows = _mm256_permutevar8x32_ps(_mm256_shuffle_ps(low, high, 0x88), places);
    __m256 keys = _mm256_permutevar8x32_ps(_mm256_shuffle_ps(low, high, 0xDD), places);
    _mm256_storeu_ps(entries, _mm256_unpacklo_ps(rows, keys));
    _mm256_storeu_ps((float *)entries + 8, _mm256_unpackhi_ps(rows, keys));
}
#define count_bits(mask) __builtin_popcountll(mask)
#else
#define shuffle_four(...)
#define reverse_four(...)
#define shuffle_eight(...)
#define count_bits(mask) 0
#endif
