/* Powers, as exp(y log(x)). */
#include "../exact/power.h"
#include "extended.h"

double pow(double x, double y)
{
    u64 result, log_tail, tail, fraction;
    if (is_special_power(x, y, &result))
        return as_double(result);
    u32 sign;
    ext l = __ext_log(from_bits(double_bits(x)), &sign, &log_tail), n = from_bits(double_bits(y));

    /* The product needs 64 bits after the point, and has up to 11 before it. */
    ext t = {full_product(l.m, n.m, &tail), l.e + n.e + 1};
    u32 whole = split(t, &fraction);
    if (t.e >= 0 && whole < MAX_WHOLE) {
        u64 extra = ((u64)high(tail) + mul_high(high(log_tail), high(n.m))) >> (31 - t.e);
        fraction += extra;
        whole += fraction < extra;
    }
    return to_double(sign_of(result), __ext_exp(sign ^ sign_of(double_bits(y)), whole, fraction));
}

double cbrt(double x)
{
    if (!is_ordinary(x))
        return x;
    u32 sign;
    u64 tail;
    ext a = from_bits(double_bits(x));
    int third = (a.e + 1200) / 3 - 400;
    ext l = __ext_log(times_two_to(a, -3 * third), &sign, &tail);
    ext root = __ext_exp(0, 0, fixed(scaled(l, Q63 / 3), 64));
    return to_double(sign_of(double_bits(x)), times_two_to(root, third));
}
