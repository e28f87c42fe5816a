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
#define count_bits(mask) __builtin_popcountll(mask)
#else
#define shuffle_four(...)
#define reverse_four(...)
#define count_bits(mask) 0
#endif
