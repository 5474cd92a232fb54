/* Roots. */
#include "../root.h"
#include "single.h"

float sqrtf(float x)
{
    if (float_bits(x) >= FLOAT_INF)
        return float_bits(x) > SIGN ? as_float(FLOAT_NAN) : x;
    return float_root(x);
}

float hypotf(float x, float y)
{
    u32 larger = max(size_bits(x), size_bits(y)), smaller = min(size_bits(x), size_bits(y));
    if (larger >= FLOAT_INF || smaller < 0x800000)
        return as_float(smaller == FLOAT_INF ? smaller : larger);
    /* Scaled so that the larger is from 1 to 2, the squares cannot overflow. */
    int n = (int)(larger >> 23) - 127;
    x = as_float(larger - ((u32)n << 23));
    y = times_two_to(as_float(smaller), -n);
    return times_two_to(float_root(x * x + y * y), n);
}

float cbrtf(float value)
{
    if (size_bits(value) - 1 >= FLOAT_INF - 1)
        return value;
    int exponent;
    u32 m = unpack_float(size_bits(value), &exponent);
    int third = (exponent + 173) / 3 - 100;
    float x = as_float(m + ((u32)(exponent - 3 * third - 1) << 23)); /* from 1 to 8 */

    /* A third of the bits is a third of the logarithm, to 3%. Halley's step cubes that error, and
       Newton's squares it. */
    float y = as_float(float_bits(x) / 3 + (FLOAT_ONE / 3 * 2 - 0x44000)), cube = y * y * y;
    y *= (cube + x + x) / (cube + cube + x);
    y += (x / (y * y) - y) * (1.0f / 3);
    return with_sign(float_sign(value), times_two_to(y, third));
}
