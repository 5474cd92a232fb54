/* Constants that the double and float functions share. "Qn" means scaled by 2^n. */
#ifndef TABLES_H
#define TABLES_H

#include "../bits.h"

#define HALF_PI_Q63 0xC90FDAA22168C235ull
#define LN2_Q64 0xB17217F7D1CF79ACull
#define LOG2E_Q63 0xB8AA3B295C17F0BCull
#define LOG10E_Q65 0xDE5BD8A937287195ull

/* 64 zeros, then the bits of 2 / pi. */
extern const u32 __two_over_pi[39];

/* 2^(i / 16) in Q63. */
extern const u64 __powers_of_two[16];

/* Entry i is for numbers near 1 + i / 32, which its factor brings near 1. The last entry stands for
   the first of the next power of two. */
typedef struct {
    u64 log;      /* -log(factor) in Q52 */
    u32 log_tail; /* and 32 more bits */
    u32 factor;   /* Q11 */
} log_entry;

extern const log_entry __logarithms[33];

/* 32 bits of 2 / pi, from a position in that table on. */
INLINE u32 two_over_pi_at(u32 position, int word)
{
    const u32 *bits = __two_over_pi + position / 32 + word;
    return funnel(bits[0], bits[1], position % 32);
}

/* The multiple of log(2) / 16 that is at most t, or perhaps one less, for t in Q19. */
INLINE int sixteenths_in(i32 t) { return (mul_high_signed(t, high(LOG2E_Q63) >> 1) - 2) >> 13; }

#endif
