/* Sine, cosine and tangent. Argument reduction is exact enough for every float, and takes the same
   time for all. */
#include "single.h"

/* A number of right angles, plus or minus m 2^-(32 + zeros) radians, which is at most pi / 4. */
typedef struct {
    u32 quadrant, sign, m;
    int zeros;
} angle;

/* Multiplies x by those 96 bits of 2 / pi that are worth less than 4 in the product and still
   matter. No float lies within 2^-30 of a multiple of pi / 2, so 64 bits of the product do. */
INLINE angle reduce(u32 x)
{
    u32 m = (x & 0x7FFFFF) | 0x800000, position = (x >> 23) - 88;
    u64 turns = mul(m, two_over_pi_at(position, 1))
              + pair(m * two_over_pi_at(position, 0), mul_high(m, two_over_pi_at(position, 2)));
    u32 flip = (i32)(high(turns) << 2) >> 31;
    u32 h = (u32)(turns >> 30) ^ flip, l = low(turns) << 2 ^ flip;
    int zeros = clz(h);
    m = mul_high(funnel(h, l, zeros), high(HALF_PI_Q63) + 1);
    return (angle){(high(turns) >> 30) - flip, flip & SIGN, m, zeros - 1};
}

/* The sine of the angle, after it is turned on by some right angles. */
INLINE float sine(angle a, u32 turns)
{
    static const u32 terms[2][5] = {
        {SIGN / 6, SIGN / 120, SIGN / 5040, SIGN / 362880, SIGN / 39916800},
        {SIGN / 2, SIGN / 24, SIGN / 720, SIGN / 40320, SIGN / 3628800},
    };
    u32 quadrant = a.quadrant + turns, x = a.m >> a.zeros, z = mul_high(x, x);
    const u32 *c = terms[quadrant & 1];
    u32 p = c[2] - mul_high(z, c[3] - mul_high(z, c[4]));
    p = SIGN - mul_high(z, c[0] - mul_high(z, c[1] - mul_high(z, p)));
    u32 sign = quadrant << 30 & SIGN;
    if (quadrant & 1)
        return with_sign(sign, (float)p * 0x1p-31f);
    return with_sign(sign ^ a.sign, (float)mul_high(a.m, p) * two_to(-31 - a.zeros));
}

/* x is at least TINY. */
static float shifted_sine(u32 x, u32 turns)
{
    return x >= FLOAT_INF ? as_float(FLOAT_NAN) : sine(reduce(x), turns);
}

float sinf(float x) { return size_bits(x) < TINY ? x : shifted_sine(size_bits(x), 2 * (x < 0)); }
float cosf(float x) { return size_bits(x) < TINY ? 1 : shifted_sine(size_bits(x), 1); }

float tanf(float x)
{
    if (size_bits(x) < TINY)
        return x;
    if (size_bits(x) >= FLOAT_INF)
        return as_float(FLOAT_NAN);
    angle a = reduce(size_bits(x));
    return sine(a, 2 * (x < 0)) / sine(a, 1);
}
