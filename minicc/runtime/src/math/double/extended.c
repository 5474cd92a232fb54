/* Arithmetic on extended numbers. */
#include "extended.h"

#include "../root.h"

ext __ext_add(ext a, ext b)
{
    int e = max(a.e, b.e) + 1;
    return normalised(fixed(a, 63 - e) + fixed(b, 63 - e), e);
}

ext __ext_subtract(ext a, ext b) { return normalised(a.m - fixed(b, 63 - a.e), a.e); }

/* Good to 56 bits. */
ext __ext_divide(ext a, ext b)
{
    u32 r = reciprocal(high(b.m)), q = mul_high(high(a.m), r);
    u64 rest = a.m - (mul(q, high(b.m)) << 1) - (mul(q, low(b.m)) >> 31);
    return normalised(pair(q, 0) + mul(high(rest), r) + mul_high(low(rest), r), a.e - b.e);
}

ext __ext_root(ext a)
{
    return a.m ? normalised(fixed_root(a.e & 1 ? a.m : a.m >> 1), (a.e >> 1) + 1) : a;
}

double __ext_round(u32 sign, u64 m, int e) { return pack(sign, e + 1023, m >> 11, low(m) << 21); }

u64 __series(u64 x, const u64 *c, int terms)
{
    u64 sum = c[terms - 1];
    _Pragma("loopbound min 0 max 9")
    for (int i = terms - 2; i >= 0; i--)
        sum = c[i] + product(sum, x);
    return sum;
}

u64 __alternating_series(u64 x, const u64 *c, int terms)
{
    u64 sum = c[terms - 1];
    _Pragma("loopbound min 0 max 9")
    for (int i = terms - 2; i >= 0; i--)
        sum = c[i] - product(sum, x);
    return sum;
}
