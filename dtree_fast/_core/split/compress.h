/* The stable partition of 8-byte entries with AVX-512's compress, chosen at run time.
   An entry's low half is its row. */
#pragma once
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,bmi2,popcnt"))) static inline

static inline int has_compress(void) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
}

/* Move the `eight` entries at `i` to their sides, and return how many are now on the right. */
AVX512 int64_t move_eight(
    uint64_t *items, int64_t i, __m512i eight, __mmask8 right, uint64_t *rights, int64_t n_right
) {
    _mm512_storeu_si512(items + i - n_right, _mm512_maskz_compress_epi64(~right, eight));
    _mm512_storeu_si512(rights + n_right, _mm512_maskz_compress_epi64(right, eight));
    return n_right + __builtin_popcount(right);
}

AVX512 void compress_by_bytes(void *entries, int64_t count, const uint8_t *sides, void *spare) {
    uint64_t *items = entries, *rights = spare;
    int64_t i = 0, n_right = 0;
    uint8_t masks[16];  /* Sides are looked up ahead, so that no store's address waits for them. */
    for (int64_t ahead = 0; i + 8 <= count; ahead += 8) {
        unsigned right = 0;
        if (ahead + 8 <= count) {
            __builtin_prefetch(items + ahead + 256);
            for (int at = 7; at >= 0; at--) right = 2 * right + sides[(uint32_t)items[ahead + at]];
        }
        masks[ahead >> 3 & 15] = right;
        if (ahead < 120) continue;
        n_right = move_eight(items, i, _mm512_loadu_si512(items + i), masks[i >> 3 & 15], rights, n_right);
        i += 8;
    }
    for (; i < count; i++) {
        uint64_t item = items[i - n_right] = rights[n_right] = items[i];
        n_right += sides[(uint32_t)item];
    }
    memcpy(items + count - n_right, rights, n_right * 8);
}

/* Several columns of a frame of at most 1,024 rows, whose sides stay in two registers. Whole
   vectors are stored, since masked stores would stall the loads that follow. So the eight entries
   after each run are rewritten as they were. `spare` must hold twice as many entries, and 16 more. */
AVX512 void compress_by_bits(
    void *entries, int64_t count, int64_t stride, int64_t n_columns, const uint32_t *right_rows,
    int64_t n_right_rows, void *spare
) {
    uint64_t *items = entries, *rights = spare;
    __m512i low = _mm512_setzero_si512(), high = low;
#define GOES_RIGHT(eight) _mm512_test_epi64_mask(one, _mm512_rorv_epi64( \
    _mm512_permutex2var_epi64(low, _mm512_srli_epi64(eight, 6), high), eight))
    __m512i firsts = _mm512_setr_epi64(0, 64, 128, 192, 256, 320, 384, 448), one = _mm512_set1_epi64(1);
    for (int64_t i = 0; i < n_right_rows; i++) {  /* A shift by less than 0 or over 63 gives 0. */
        __m512i bit = _mm512_set1_epi64(right_rows[i]) - firsts;
        low |= _mm512_sllv_epi64(one, bit);
        high |= _mm512_sllv_epi64(one, bit - 512);
    }
    __mmask8 beyond = 255 << (((count - 1) & 7) + 1);  /* These stay last, by going right. */
    uint64_t *end = items + n_columns * stride;
    for (; count <= 8 && items < end; items += stride) {
        __m512i eight = _mm512_loadu_si512(items);
        __mmask8 right = GOES_RIGHT(eight) | beyond;
        _mm512_storeu_si512(items, _mm512_mask_expand_epi64(
            _mm512_maskz_compress_epi64(~right, eight), 0xFF00 >> __builtin_popcount(right),
            _mm512_maskz_compress_epi64(right, eight)));
    }
    /* A column's right side is copied back one column late, when its stores have landed. */
    uint64_t *late = NULL, *late_rights = rights + count + 8, *swap;
    for (__m512i after = low, late_after = low; items < end || late; items += stride) {
        int varies = items < end && items[0] >> 33 != items[count - 1] >> 33;
        if (varies) {
            __m512i eight = _mm512_loadu_si512(items);
            int64_t i = 0, n_right = 0;
            after = _mm512_loadu_si512(items + count);
            for (; i + 8 < count; i += 8, eight = _mm512_loadu_si512(items + i))
                n_right = move_eight(items, i, eight, GOES_RIGHT(eight), rights, n_right);
            move_eight(items, i, eight, GOES_RIGHT(eight) & ~beyond, rights, n_right);
        }
        if (late) {
            for (int64_t i = 0; i < n_right_rows; i += 8)
                _mm512_storeu_si512(late + count - n_right_rows + i, _mm512_loadu_si512(late_rights + i));
            _mm512_storeu_si512(late + count, late_after);
        }
        late = varies ? items : NULL, late_after = after;
        swap = rights, rights = late_rights, late_rights = swap;
    }
}

#else
#define has_compress() 0
#define compress_by_bits(...)
#define compress_by_bytes(...)
#endif
