/* Sine, cosine and tangent. Argument reduction is exact enough for every double, and takes the same
   time for all. */
#include "extended.h"

/* An angle as a number of right angles, plus or minus at most half of one. */
typedef struct {
    u32 quadrant, sign;
    ext rest;
} angle;

/* Multiplies |x| by those 192 bits of 2 / pi that are worth less than 4 in the product and still
   matter. No double lies within 2^-62 of a multiple of pi / 2, so 128 bits of the product do. */
static void reduce(u64 x, angle *a)
{
    if (high(magnitude(x)) < 0x3FE92000) {
        *a = (angle){0, 0, from_bits(x)};
        return;
    }
    u64 m = mantissa(x), carry = 0;
    u32 position = exponent_field(x) - 1013, words[6];
    _Pragma("loopbound min 6 max 6")
    for (int i = 5; i >= 0; i--) {
        u32 bits = two_over_pi_at(position, i);
        u64 sum = mul(low(m), bits) + low(carry);
        words[i] = low(sum);
        carry = mul(high(m), bits) + high(sum) + high(carry);
    }

    u32 flip = (i32)(words[0] << 2) >> 31;
    u64 top = pair((words[0] ^ flip) & 0x3FFFFFFF, words[1] ^ flip);
    u64 bottom = pair(words[2] ^ flip, words[3] ^ flip);
    int shift = clz64(top);
    ext turns = {top << shift | bottom >> (64 - shift), 1 - shift};
    *a = (angle){(words[0] >> 30) - flip, flip & SIGN, scaled(turns, HALF_PI_Q63)};
}

/* The magnitude of the sine of the angle, after it is turned on by some right angles. */
static ext sine(const angle *a, u32 turns)
{
    static const u64 odd[] = {
        Q63, Q63 / 6, Q63 / 120, Q63 / 5040, Q63 / 362880, Q63 / 39916800, Q63 / 6227020800,
        Q63 / 1307674368000, Q63 / 355687428096000,
    };
    static const u64 even[] = {
        Q63, Q63 / 2, Q63 / 24, Q63 / 720, Q63 / 40320, Q63 / 3628800, Q63 / 479001600,
        Q63 / 87178291200, Q63 / 20922789888000,
    };
    int cosine = (a->quadrant + turns) & 1;
    u64 x = fixed(a->rest, 64), sum = __alternating_series(product(x, x), cosine ? even : odd, 9);
    return cosine ? normalised(sum, 0) : scaled(a->rest, sum);
}

static u32 sine_sign(const angle *a, u32 turns)
{
    u32 quadrant = a->quadrant + turns;
    return (quadrant << 30 & SIGN) ^ (quadrant & 1 ? 0 : a->sign);
}

static double shifted_sine(u64 x, u32 turns, u32 sign)
{
    if (rank(x) >= HIGH_INF)
        return from_high(HIGH_NAN);
    angle a;
    reduce(x, &a);
    return to_double(sign ^ sine_sign(&a, turns), sine(&a, turns));
}

double sin(double x) { return shifted_sine(double_bits(x), 0, sign_of(double_bits(x))); }
double cos(double x) { return shifted_sine(double_bits(x), 1, 0); }

double tan(double x)
{
    u64 bits = double_bits(x);
    if (rank(bits) >= HIGH_INF)
        return from_high(HIGH_NAN);
    angle a;
    reduce(bits, &a);
    u32 sign = sign_of(bits) ^ sine_sign(&a, 0) ^ sine_sign(&a, 1);
    return to_double(sign, __ext_divide(sine(&a, 0), sine(&a, 1)));
}
