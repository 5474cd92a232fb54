/* Hyperbolic functions and their inverses, in forms that subtract no two numbers nearly equal. */
#include "extended.h"

#define ONE power_of_two(0)

double sinh(double x)
{
    u64 a = double_bits(x);
    if (rank(a) > HIGH_INF)
        return x;
    ext u = __ext_expm1(0, from_bits(a));
    ext twice = __ext_add(u, __ext_divide(u, __ext_add(u, ONE)));
    return to_double(sign_of(a), times_two_to(twice, -1));
}

double cosh(double x)
{
    u64 a = double_bits(x);
    if (rank(a) > HIGH_INF)
        return x;
    ext u = exponential(0, from_bits(a));
    return to_double(0, times_two_to(__ext_add(u, __ext_divide(ONE, u)), -1));
}

double tanh(double x)
{
    u64 a = double_bits(x);
    if (rank(a) > HIGH_INF)
        return x;
    ext u = __ext_expm1(0, times_two_to(from_bits(a), 1));
    return to_double(sign_of(a), __ext_divide(u, __ext_add(u, power_of_two(1))));
}

double asinh(double x)
{
    u64 a = double_bits(x);
    if (rank(a) >= HIGH_INF)
        return x;
    ext u = from_bits(a), square = multiply(u, u);
    ext excess = __ext_divide(square, __ext_add(ONE, __ext_root(__ext_add(ONE, square))));
    return to_double(sign_of(a), __ext_log1p(0, __ext_add(u, excess)));
}

double acosh(double x)
{
    u64 a = double_bits(x);
    if ((i32)high(a) < (i32)HIGH_ONE)
        return from_high(HIGH_NAN);
    if (rank(a) >= HIGH_INF)
        return x;
    ext u = from_bits(a), excess = __ext_subtract(u, ONE);
    ext root = __ext_root(multiply(excess, __ext_add(u, ONE)));
    return to_double(0, __ext_log1p(0, __ext_add(excess, root)));
}

double atanh(double x)
{
    u64 a = double_bits(x);
    if (rank(a) >= HIGH_ONE)
        return from_high(rank(a) == HIGH_ONE ? sign_of(a) | HIGH_INF : HIGH_NAN);
    ext u = from_bits(a), ratio = __ext_divide(times_two_to(u, 1), __ext_subtract(ONE, u));
    return to_double(sign_of(a), times_two_to(__ext_log1p(0, ratio), -1));
}
