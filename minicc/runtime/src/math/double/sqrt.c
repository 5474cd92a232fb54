/* The correctly rounded square root. */
#include "../root.h"

double sqrt(double x)
{
    u64 bits = double_bits(x);
    if (high(bits) - 1 >= HIGH_INF - 1) {
        if (!rank(bits) || bits == pair(HIGH_INF, 0))
            return x;
        if (high(bits))
            return from_high(HIGH_NAN);
    }
    int exponent;
    u64 m = unpack(bits, &exponent);
    if (~exponent & 1)
        m += m;

    /* The answer is q or q + 1, and the exact remainder tells which. */
    u64 q = fixed_root(m << 10) >> 10;
    q += (i64)((m << 52) - q * q) > (i64)q;
    return as_double(q + pair((u32)((exponent + 1021) >> 1) << 20, 0));
}
