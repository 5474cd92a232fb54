/* Hyperbolic functions and their inverses, in forms that subtract no two numbers nearly equal. */
#include "../root.h"
#include "single.h"

#define TEN 0x41200000u   /* beyond which e^-x vanishes beside e^x */
#define LARGE 0x45800000u /* 2^12, beyond which 1 vanishes beside x^2 */

float sinhf(float x)
{
    if (size_bits(x) < TINY)
        return x;
    if (size_bits(x) > TEN)
        return with_sign(float_sign(x), __float_exp(absolute(x), -1));
    float u = __float_expm1(absolute(x));
    return with_sign(float_sign(x), 0.5f * (u + u / (u + 1)));
}

float coshf(float x)
{
    float half = __float_exp(absolute(x), -1);
    return half + 0.25f / half;
}

float tanhf(float x)
{
    if (size_bits(x) < TINY || size_bits(x) > FLOAT_INF)
        return x;
    float u = __float_expm1(2 * as_float(min(size_bits(x), TEN)));
    return with_sign(float_sign(x), u / (u + 2));
}

/* log(2x), for x of at least 1. */
static float log_of_twice(float x)
{
    if (size_bits(x) >= FLOAT_INF)
        return x;
    return (float)(i32)((__float_log(float_bits(x)) + (LN2_Q64 >> 8)) >> 32) * 0x1p-24f;
}

float asinhf(float x)
{
    if (size_bits(x) < TINY)
        return x;
    float u = absolute(x);
    if (size_bits(x) > LARGE)
        return with_sign(float_sign(x), log_of_twice(u));
    return with_sign(float_sign(x), __float_log1p(u + u * u / (1 + float_root(1 + u * u))));
}

float acoshf(float x)
{
    if (!(x >= 1))
        return as_float(FLOAT_NAN);
    if (size_bits(x) > LARGE)
        return log_of_twice(x);
    float excess = x - 1;
    return __float_log1p(excess + float_root(excess * (x + 1)));
}

float atanhf(float x)
{
    if (size_bits(x) < TINY)
        return x;
    if (size_bits(x) > FLOAT_ONE)
        return as_float(FLOAT_NAN);
    float u = absolute(x);
    return with_sign(float_sign(x), 0.5f * __float_log1p((u + u) / (1 - u)));
}
