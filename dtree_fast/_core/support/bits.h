/* The places of the lowest and the highest set bit of a word that is not zero, and a cache hint. */
#pragma once
#include <stdint.h>

#ifdef _MSC_VER
#include <intrin.h>
static inline int lowest_bit(uint64_t word) { unsigned long i; _BitScanForward64(&i, word); return (int)i; }
static inline int highest_bit(uint64_t word) { unsigned long i; _BitScanReverse64(&i, word); return (int)i; }
#define prefetch(address) ((void)(address))
#else
#define prefetch(address) __builtin_prefetch(address)
static inline int lowest_bit(uint64_t word) { return __builtin_ctzll(word); }
static inline int highest_bit(uint64_t word) { return 63 - __builtin_clzll(word); }
#endif
