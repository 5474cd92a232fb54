/* Exponentials: e^t = 2^(n / 16) e^r, where r is from 0 to log(2) / 16. */
#include "extended.h"

static const u64 inverse_factorials[] = {
    Q63, Q63, Q63 / 2, Q63 / 6, Q63 / 24, Q63 / 120, Q63 / 720, Q63 / 5040, Q63 / 40320,
    Q63 / 362880, Q63 / 3628800,
};

ext __ext_exp(u32 sign, u32 whole, u64 fraction)
{
    if (sign) {
        whole = ~whole;
        fraction = ~fraction;
    }
    int n = sixteenths_in(whole << 19 | high(fraction) >> 13);
    /* The whole parts cancel. 0xBC9E is the 16 bits of log(2) / 16 that follow the first 64. */
    u64 r = fraction - (u64)n * (LN2_Q64 >> 4) - (n * 0xBC9E >> 16);
    u64 m = product(__series(r, inverse_factorials, 9), __powers_of_two[n & 15]);
    return normalised(m, (n >> 4) + 1);
}

ext __ext_expm1(u32 sign, ext x)
{
    if (x.e < -4) {
        const u64 *c = inverse_factorials + 1;
        u64 t = fixed(x, 64);
        return scaled(x, sign ? __alternating_series(t, c, 10) : __series(t, c, 10));
    }
    ext y = exponential(sign, x), one = power_of_two(0);
    return sign ? __ext_subtract(one, y) : __ext_subtract(y, one);
}

double exp(double x)
{
    u64 a = double_bits(x);
    return rank(a) > HIGH_INF ? x : to_double(0, exponential(sign_of(a), from_bits(a)));
}

double exp2(double x)
{
    u64 a = double_bits(x), fraction;
    if (rank(a) > HIGH_INF)
        return x;
    int whole = split(from_bits(a), &fraction);
    ext y = __ext_exp(sign_of(a), 0, product(fraction, LN2_Q64));
    return to_double(0, times_two_to(y, sign_of(a) ? -whole : whole));
}

double expm1(double x)
{
    u64 a = double_bits(x);
    return rank(a) > HIGH_INF ? x : to_double(sign_of(a), __ext_expm1(sign_of(a), from_bits(a)));
}
