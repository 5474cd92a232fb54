/* Inverse trigonometric functions, each as the angle of a vector. */
#include "extended.h"

/* atan(i / 16) in Q63, from i = 1. */
static const u64 arctangents[15] = {
    0x07FD56EDCB3F7A72, 0x0FEADD4D5617B6E3, 0x17B97B4BCE5B0227, 0x1F5B75F92C80DD63,
    0x26C4EE6E0FD7979A, 0x2DEC3283C9BDE11D, 0x34C9DD879847F96E, 0x3B58CE0AC3769ED1,
    0x4195FA536CC33F15, 0x47802EAF7BFACFCE, 0x4D17C07338DEED10, 0x525E3E8C9A7B8492,
    0x5756261C5A6C6040, 0x5C029F15E118CF3A, 0x606742DC56293320,
};

/* atan(y / x), where y is at most x. Turning the vector back by atan(i / 16) leaves a slope of
   about 1/16 at most, and needs no second division. */
static ext shallow_angle(ext y, ext x)
{
    static const u64 c[] = {Q63, Q63 / 3, Q63 / 5, Q63 / 7, Q63 / 9, Q63 / 11, Q63 / 13};
    u64 across = x.m >> 1, up = fixed(y, 62 - x.e);
    u32 i = high(up) / ((high(across) >> 4) + 1);
    if (i) {
        y = normalised(up - (across >> 4) * i, 0);
        x = normalised(across + (up >> 4) * i, 0);
    }
    ext slope = __ext_divide(y, x);
    u64 t = fixed(slope, 64);
    ext rest = scaled(slope, __alternating_series(product(t, t), c, 7));
    return i ? normalised(arctangents[i - 1] + fixed(rest, 63), 0) : rest;
}

/* atan2 for a vector that is not zero, given the signs and magnitudes of its parts. */
static double angle(u32 y_sign, ext y, u32 x_sign, ext x)
{
    int steep = is_less(x, y);
    ext a = shallow_angle(steep ? x : y, steep ? y : x);
    if (steep || x_sign) {
        u64 axis = steep ? HALF_PI_Q63 / 2 : HALF_PI_Q63, part = fixed(a, 62);
        a = normalised(steep && x_sign ? axis + part : axis - part, 1);
    }
    return to_double(y_sign, a);
}

/* sqrt(1 - x^2). */
static ext other_side(ext x)
{
    ext one = power_of_two(0);
    return __ext_root(multiply(__ext_subtract(one, x), __ext_add(one, x)));
}

double asin(double x)
{
    u64 a = double_bits(x);
    if (rank(a) > HIGH_ONE)
        return from_high(HIGH_NAN);
    ext side = from_bits(a);
    return angle(sign_of(a), side, 0, other_side(side));
}

double acos(double x)
{
    u64 a = double_bits(x);
    if (rank(a) > HIGH_ONE)
        return from_high(HIGH_NAN);
    ext side = from_bits(a);
    return angle(0, other_side(side), sign_of(a), side);
}

double atan(double x)
{
    u64 a = double_bits(x);
    return rank(a) > HIGH_INF ? x : angle(sign_of(a), from_bits(a), 0, power_of_two(0));
}

static ext component(u64 a) { return rank(a) == HIGH_INF ? power_of_two(5000) : from_bits(a); }

double atan2(double y, double x)
{
    u64 a = double_bits(y), b = double_bits(x);
    if (max_unsigned(rank(a), rank(b)) > HIGH_INF)
        return from_high(HIGH_NAN);
    return angle(sign_of(a), component(a), sign_of(b), rank(a) ? component(b) : power_of_two(0));
}
