/* The error function: a series below 1, and above it a continued fraction for its complement. */
#include "extended.h"

#define INVERSE_ROOT_PI_Q63 0x48375D410A6DB447ull

static ext whole(u32 n) { return normalised(n, 63); }

/* erf(x) if x is below 1, and otherwise erfc(x). */
static ext nearer_tail(ext x)
{
    ext square = multiply(x, x), twice = times_two_to(square, 1), one = power_of_two(0);
    ext front = multiply(scaled(times_two_to(x, 1), INVERSE_ROOT_PI_Q63), exponential(SIGN, square));
    ext sum = one;
    if (x.e < 0) {
        /* 1 + 2x^2 / 3 (1 + 2x^2 / 5 (1 + ...)) */
        _Pragma("loopbound min 20 max 20")
        for (int n = 20; n > 0; n--)
            sum = __ext_add(one, __ext_divide(multiply(sum, twice), whole(2 * n + 1)));
        return multiply(front, sum);
    }
    /* 2x^2 + 1 - 1 * 2 / (2x^2 + 5 - 3 * 4 / (2x^2 + 9 - ...)) */
    int terms = x.e ? 32 : 112;
    sum = __ext_add(twice, whole(4 * terms + 1));
    _Pragma("loopbound min 32 max 112")
    for (int n = terms; n > 0; n--)
        sum = __ext_subtract(__ext_add(twice, whole(4 * n - 3)),
                             __ext_divide(whole(2 * n * (2 * n - 1)), sum));
    return __ext_divide(front, sum);
}

double erf(double x)
{
    u64 a = double_bits(x);
    if (rank(a) > HIGH_INF || !rank(a))
        return x;
    ext size = from_bits(a), y = nearer_tail(size);
    return to_double(sign_of(a), size.e < 0 ? y : __ext_subtract(power_of_two(0), y));
}

double erfc(double x)
{
    u64 a = double_bits(x);
    if (rank(a) > HIGH_INF)
        return x;
    ext size = from_bits(a), y = nearer_tail(size), one = power_of_two(0);
    if (size.e < 0)
        return to_double(0, sign_of(a) ? __ext_add(one, y) : __ext_subtract(one, y));
    return to_double(0, sign_of(a) ? __ext_subtract(power_of_two(1), y) : y);
}

float erff(float x) { return (float)erf(x); }
float erfcf(float x) { return (float)erfc(x); }
