/* The stable partition of 8-byte entries with AVX-512's compress, chosen at run time.
   An entry's low half is its row. `spare` must have room for eight entries more than there are. */
#pragma once
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,bmi2,popcnt"))) static

static int has_compress(void) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
}

AVX512 void pack_sides(const uint8_t *sides, int64_t count, uint64_t *bits) {
    for (int64_t i = 0; i < count; i += 64) {
        __m512i bytes = _mm512_maskz_loadu_epi8(_bzhi_u64(-1, count - i < 64 ? count - i : 64), sides + i);
        bits[i / 64] = _mm512_test_epi8_mask(bytes, bytes);
    }
}

/* GOES_RIGHT(i, count) gives a bit for each of the `count` entries in `eight`, which start at i. */
#define COMPRESS(GOES_RIGHT)                                                                      \
    uint64_t *items = entries, *rights = spare;                                                   \
    int64_t i = 0, n_right = 0;                                                                   \
    for (; i + 8 < count; i += 8) {                                                               \
        __m512i eight = _mm512_loadu_si512(items + i);                                            \
        __mmask8 right = GOES_RIGHT(i, 8);                                                        \
        _mm512_storeu_si512(items + i - n_right, _mm512_maskz_compress_epi64(~right, eight));     \
        _mm512_storeu_si512(rights + n_right, _mm512_maskz_compress_epi64(right, eight));         \
        n_right += __builtin_popcount(right);                                                     \
    }                                                                                             \
    __mmask8 rest = _bzhi_u32(255, count - i);                                                    \
    __m512i eight = _mm512_maskz_loadu_epi64(rest, items + i);                                    \
    __mmask8 right = GOES_RIGHT(i, count - i) & rest;                                             \
    int n_last = __builtin_popcount(right);                                                       \
    _mm512_mask_storeu_epi64(items + i - n_right, rest >> n_last,                                 \
                             _mm512_maskz_compress_epi64(~right, eight));                         \
    _mm512_mask_storeu_epi64(items + count - n_last, _bzhi_u32(255, n_last),                      \
                             _mm512_maskz_compress_epi64(right, eight));                          \
    if (n_right) memcpy(items + count - n_last - n_right, rights, n_right * 8);

#define BY_BITS(i, count) _mm512_test_epi64_mask(_mm512_set1_epi64(1), _mm512_rorv_epi64( \
    _mm512_permutex2var_epi64(low, _mm512_srli_epi64(eight, 6), high), eight))

AVX512 void compress_by_bits(void *entries, int64_t count, const uint64_t *bits, void *spare) {
    __m512i low = _mm512_loadu_si512(bits), high = _mm512_loadu_si512(bits + 8);
    COMPRESS(BY_BITS)
}

static inline unsigned sides_of(const uint64_t *items, int64_t count, const uint8_t *sides) {
    unsigned bits = 0;
    while (count--) bits = 2 * bits + sides[(uint32_t)items[count]];
    return bits;
}
#define BY_BYTES(i, count) sides_of(items + i, count, sides)

AVX512 void compress_by_bytes(void *entries, int64_t count, const uint8_t *sides, void *spare) {
    COMPRESS(BY_BYTES)
}

#else
#define has_compress() 0
#define pack_sides(...)
#define compress_by_bits(...)
#define compress_by_bytes(...)
#endif
