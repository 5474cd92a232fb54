/* The float functions use the FPU, and 32-bit integers where 24 bits are too few. None calls
   software double. Polynomials are Taylor series. */
#ifndef SINGLE_H
#define SINGLE_H

#include "../tables.h"

#define TINY 0x39800000u /* 2^-12, below which x^2 vanishes beside 1 */

float __float_exp(float x, int n); /* e^x 2^n */
float __float_expm1(float x);
float __float_log1p(float x);
i64 __float_log(u32 bits); /* in Q56, for a finite number above zero */

INLINE u32 size_bits(float x) { return float_bits(x) & ~SIGN; }
INLINE u32 float_sign(float x) { return float_bits(x) & SIGN; }
INLINE float absolute(float x) { return as_float(size_bits(x)); }
INLINE float with_sign(u32 sign, float x) { return as_float(sign | float_bits(x)); }
INLINE float two_to(int n) { return as_float((u32)(n + 127) << 23); }

/* x 2^n for a normal x above zero. A denormal result is flushed, as the FPU would flush it. */
INLINE float times_two_to(float x, int n)
{
    int exponent = (int)(float_bits(x) >> 23) + n;
    return as_float(exponent > 254 ? FLOAT_INF : exponent < 1 ? 0 : float_bits(x) + ((u32)n << 23));
}

/* The first 32 bits of x, which is not zero, and how many zeros precede them. */
INLINE u32 leading_bits(u64 x, int *zeros)
{
    u32 h = high(x) ? high(x) : low(x), l = high(x) ? low(x) : 0;
    *zeros = clz(h) + (high(x) ? 0 : 32);
    return funnel(h, l, clz(h));
}

#endif
