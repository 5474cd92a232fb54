/* Logarithms: a factor from a table takes x to 2^k (1 + z), where |z| is about 1/64 at most. */
#include "single.h"

i64 __float_log(u32 bits)
{
    int exponent;
    u32 m = unpack_float(bits, &exponent);
    int index = ((m >> 17 & 63) + 1) >> 1, k = exponent - 127 + (index >> 5);
    const log_entry *entry = &__logarithms[index];
    i32 z = m * entry->factor << 2; /* Q36; the 1 falls off the left */

    /* log(1 + z) = z - z^2 p, with p in Q31. */
    i32 t = z >> 4, p = SIGN / 5 - mul_high_signed(t, SIGN / 6);
    p = SIGN / 4 - mul_high_signed(t, p);
    p = SIGN / 3 - mul_high_signed(t, p);
    p = SIGN / 2 - mul_high_signed(t, p);
    i64 bend = (i64)z * mul_high_signed(z, p) >> 15;
    return k * (i64)(LN2_Q64 >> 8) + (i64)(entry->log << 4) + (i64)z * (1 << 20) - bend;
}

/* log(x) * factor * 2^(e - 31). */
static float logarithm(float x, u32 factor, int e)
{
    u32 bits = float_bits(x);
    if (bits - 1 >= FLOAT_INF - 1)
        return !size_bits(x) ? as_float(SIGN | FLOAT_INF) : bits > SIGN ? as_float(FLOAT_NAN) : x;
    if (bits == FLOAT_ONE)
        return 0;
    i64 l = __float_log(bits);
    int zeros;
    u32 m = mul_high(leading_bits(l < 0 ? -l : l, &zeros), factor);
    return with_sign(sign_of(l), (float)m * two_to(e - 23 - zeros));
}

float logf(float x) { return logarithm(x, SIGN, 0); }
float log2f(float x) { return logarithm(x, high(LOG2E_Q63), 0); }
float log10f(float x) { return logarithm(x, high(LOG10E_Q65), -2); }

/* Adds the first-order effect of what rounding 1 + x lost. */
float __float_log1p(float x)
{
    float sum = 1 + x;
    if (sum == 1)
        return x;
    float y = logarithm(sum, SIGN, 0);
    return size_bits(y) < FLOAT_INF ? y + (x - (sum - 1)) / sum : y;
}

float log1pf(float x) { return __float_log1p(x); }
