/* Exponentials: e^x = 2^k e^r, where |r| is at most log(2) / 2. */
#include "single.h"

#define LOG2E 1.44269504f
#define LN2 0.693147181f
#define LN2_HEAD 0x0.B172p0f /* short enough that k times it is exact */
#define LN2_TAIL 1.42860682e-6f

/* e^r - 1. */
INLINE float growth(float r)
{
    float p = 1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040));
    return r + r * r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * p)));
}

/* The integer nearest x, as both types. Adding 1.5 * 2^23 leaves it in the last bits. */
INLINE float nearest(float x, int *k)
{
    float shifted = x + 0x1.8p23f;
    *k = (int)(float_bits(shifted) - 0x4B400000);
    return shifted - 0x1.8p23f;
}

INLINE float reduced(float x, int *k)
{
    float n = nearest(x * LOG2E, k);
    return x - n * LN2_HEAD - n * LN2_TAIL;
}

INLINE int is_huge(float x) { return size_bits(x) >= 0x43800000; } /* 256 or more, or NaN */
INLINE float limit(float x) { return x < 0 ? 0 : x + as_float(FLOAT_INF); }

INLINE float exponential(float x, int n)
{
    if (is_huge(x))
        return limit(x);
    int k;
    float y = 1 + growth(reduced(x, &k));
    return times_two_to(y, k + n);
}

float __float_exp(float x, int n) { return exponential(x, n); }
float expf(float x) { return exponential(x, 0); }

float exp2f(float x)
{
    if (is_huge(x))
        return limit(x);
    int k;
    float y = 1 + growth((x - nearest(x, &k)) * LN2);
    return times_two_to(y, k);
}

float __float_expm1(float x)
{
    if (size_bits(x) < 0x800000)
        return x;
    if (size_bits(x) > 0x41A00000) /* 20 */
        return __float_exp(x, 0) - 1;
    int k;
    float y = growth(reduced(x, &k));
    return y * two_to(k) + (two_to(k) - 1);
}

float expm1f(float x) { return __float_expm1(x); }
