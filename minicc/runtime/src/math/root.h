/* Square roots without a division or a table. */
#ifndef ROOT_H
#define ROOT_H

#include "../bits.h"

/* 1 / sqrt(x) to 17 bits. Halving a float's bits roughly halves its logarithm; the constant
   restores the bias and centres the error, which two steps of Newton's method then shrink. */
INLINE float inverse_root(float x)
{
    float y = as_float(0x5F376000 - (float_bits(x) >> 1)), half = 0.5f * x;
    y *= 1.5f - half * y * y;
    return y * (1.5f - half * y * y);
}

/* The root of a number from 1 to 4, to 56 bits; both in Q62. */
INLINE u64 fixed_root(u64 a)
{
    u32 x = high(a);
    u32 r = float_bits(inverse_root((float)x * 0x1p-30f) + 2.0f) << 9; /* Q31 */
    i32 error = ~(u32)(mul(mul_high(x, r), r) >> 16);                  /* 1 - x r r in Q44 */
    r += mul_high_signed(r >> 1, error) >> 12;
    u32 s = (u32)(mul(x, r) >> 31);
    i32 rest = (i32)(((a >> 2) - mul(s, s)) >> 4);
    return pair(s, 0) + ((i64)rest * (i32)(r >> 1) >> 25);
}

/* The correctly rounded root of a finite float that is not negative. */
INLINE float float_root(float value)
{
    if (!float_bits(value))
        return value;
    int exponent;
    u32 m = unpack_float(float_bits(value), &exponent);
    int odd = ~exponent & 1;
    float x = as_float(m + ((u32)(126 + odd) << 23)), r = inverse_root(x), s = x * r;
    s += (x - s * s) * (0.5f * r);

    /* s is within one unit, and the exact remainder tells which way. */
    i32 q = float_bits(s) - (126 << 23), rest = (m << (23 + odd)) - (u32)q * q;
    q += (rest > q) - (rest <= -q);
    return as_float(q + ((u32)((exponent + 125) >> 1) << 23));
}

#endif
