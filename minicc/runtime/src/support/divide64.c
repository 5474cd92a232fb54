/* Division of 64-bit integers, without a loop.

   Multiplying by a reciprocal that is a little too small gives a quotient a little too small.
   Doing the same to the remainder leaves it short by at most 1. */
#include "../bits.h"

/* n / d, where high(n) < d. */
INLINE u32 by_word(u64 n, u32 d)
{
    int shift = clz(d);
    d <<= shift;
    n = pair(funnel(high(n), low(n), shift), low(n) << shift);
    u32 r = reciprocal(d);
    u32 q = (u32)(mul(high(n), r) >> 31);
    q += mul_high((u32)((n - mul(q, d)) >> 4), r) >> 27;
    return q + (n - mul(q, d) >= d);
}

/* The high word of n * r / 2^32. */
INLINE u32 scaled(u64 n, u32 r) { return high(mul(high(n), r) + mul_high(low(n), r)); }

/* n / d, where high(d) is not zero. */
INLINE u32 by_pair(u64 n, u64 d)
{
    int shift = clz(high(d));
    u32 r = reciprocal(funnel(high(d), low(d), shift));
    u32 q = mul_high(high(n), r) >> (31 - shift);
    q += scaled(n - q * d, r) >> (31 - shift);
    return q + (n - q * d >= d);
}

INLINE u64 quotient(u64 n, u64 d)
{
    if (high(d))
        return by_pair(n, d);
    if (!high(n))
        return low(n) / low(d);
    u32 q = high(n) / low(d);
    return pair(q, by_word(pair(high(n) - q * low(d), low(n)), low(d)));
}

/* -x if the mask is all ones, and x if it is zero. */
INLINE u64 negated(u64 x, u32 mask) { return (x ^ pair(mask, mask)) - pair(mask, mask); }

INLINE i64 signed_quotient(i64 n, i64 d)
{
    u32 n_mask = (i32)high(n) >> 31, d_mask = (i32)high(d) >> 31;
    return negated(quotient(negated(n, n_mask), negated(d, d_mask)), n_mask ^ d_mask);
}

u64 __udivdi3(u64 n, u64 d) { return quotient(n, d); }
u64 __umoddi3(u64 n, u64 d) { return n - quotient(n, d) * d; }
i64 __divdi3(i64 n, i64 d) { return signed_quotient(n, d); }
i64 __moddi3(i64 n, i64 d) { return n - (u64)signed_quotient(n, d) * d; }
