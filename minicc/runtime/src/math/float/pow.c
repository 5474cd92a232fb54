/* Powers, as exp(y log(x)). Integers keep the bits that make exact results come out exact. */
#define SINGLE
#include "../exact/power.h"
#include "single.h"

/* e^t = 2^(n / 16) e^r, for t in Q32. */
INLINE float exponential(i64 t)
{
    int n = sixteenths_in((i32)(t >> 13));
    u32 r = low(t) - (u32)((i64)n * (i64)(LN2_Q64 >> 20) >> 16);
    u32 p = SIGN / 24 + mul_high(r, SIGN / 120);
    p = SIGN / 6 + mul_high(r, p);
    p = SIGN / 2 + mul_high(r, p);
    p = SIGN + mul_high(r, p);
    p = SIGN + mul_high(r, p);
    return times_two_to((float)mul_high(p, high(__powers_of_two[n & 15])), (n >> 4) - 30);
}

float powf(float x, float y)
{
    u32 result;
    if (is_special_power(x, y, &result))
        return as_float(result);
    i64 l = __float_log(size_bits(x));
    u64 size = l < 0 ? -l : l;
    int zeros = clz64(size), exponent;
    size <<= zeros;
    u32 m = unpack_float(size_bits(y), &exponent);

    /* The product has 55 or 56 bits. Any t of 128 or more overflows or underflows alike. */
    int shift = max(min(142 + zeros - exponent, 63), 15);
    i64 t = (mul(high(size), m) + mul_high(low(size), m)) >> shift;
    return with_sign(result, exponential(sign_of(l) ^ float_sign(y) ? -t : t));
}
