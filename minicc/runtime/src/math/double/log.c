/* Logarithms: a factor from a table takes x to 2^k (1 + z), where |z| is about 1/64 at most. */
#include "extended.h"

/* (z - log(1 + z)) / z^2 in Q64, given the sign of z and its magnitude in Q64. */
static u64 curvature(int negative, u64 size)
{
    static const u64 c[] = {
        Q63, ~0ull / 3, Q63 / 2, ~0ull / 5, Q63 / 3, ~0ull / 7, Q63 / 4, ~0ull / 9, Q63 / 5,
        ~0ull / 11,
    };
    return negative ? __series(size, c, 10) : __alternating_series(size, c, 10);
}

/* The sum is kept in 128 bits, as Q116, because pow magnifies its error up to 745 times. */
ext __ext_log(ext x, u32 *sign, u64 *tail)
{
    int index = ((high(x.m) >> 25 & 63) + 1) >> 1, k = x.e + (index >> 5);
    const log_entry *entry = &__logarithms[index];
    i64 z = (x.m >> 6) * entry->factor + ((low(x.m) & 63) * entry->factor >> 6); /* Q68 */
    u64 size = z < 0 ? -z : z, bend_tail;
    u64 bend = full_product(size, product(size, curvature(z < 0, size >> 4)), &bend_tail);

    /* k log(2) - log(factor) + z - bend, a word at a time from the right. The long constant is
       the 32 bits of log(2) that follow the first 52. */
    i64 sum = -(i64)(u32)(bend_tail >> 20);
    u32 last = low(sum);
    sum = (sum >> 32) + (i64)k * 0x9ABC9E3B + entry->log_tail + (low(z) << 16)
        - funnel(low(bend), high(bend_tail), 12);
    u64 bottom = pair(low(sum), last);
    u64 top = (sum >> 32) + k * (i64)(LN2_Q64 >> 12) + entry->log + (z >> 16) - (bend >> 20);

    *sign = sign_of(top);
    if (*sign) {
        top = ~top + !bottom;
        bottom = -bottom;
    }
    *tail = 0;
    if (!top)
        return normalised(bottom, -53);
    int shift = clz64(top);
    *tail = bottom << shift;
    return (ext){top << shift | bottom >> (64 - shift), 11 - shift};
}

ext __ext_log1p(u32 sign, ext x)
{
    if (x.e < -6) {
        u64 size = fixed(x, 64), bend = product(size, curvature(sign != 0, size)) >> 1;
        return scaled(x, sign ? Q63 + bend : Q63 - bend);
    }
    u64 tail;
    ext one = power_of_two(0);
    return __ext_log(sign ? __ext_subtract(one, x) : __ext_add(one, x), &sign, &tail);
}

/* log(x) * factor * 2^(e - 63). */
static double logarithm(double x, u64 factor, int e)
{
    u64 a = double_bits(x), tail;
    if (!rank(a))
        return from_high(SIGN | HIGH_INF);
    if (high(a) >= HIGH_INF)
        return sign_of(a) ? from_high(HIGH_NAN) : x;
    u32 sign;
    ext y = __ext_log(from_bits(a), &sign, &tail);
    return to_double(sign, times_two_to(scaled(y, factor), e));
}

double log(double x) { return logarithm(x, Q63, 0); }
double log2(double x) { return logarithm(x, LOG2E_Q63, 0); }
double log10(double x) { return logarithm(x, LOG10E_Q65, -2); }

double log1p(double x)
{
    u64 a = double_bits(x);
    if (sign_of(a) && rank(a) >= HIGH_ONE)
        return from_high(rank(a) == HIGH_ONE ? SIGN | HIGH_INF : HIGH_NAN);
    return rank(a) >= HIGH_INF ? x : to_double(sign_of(a), __ext_log1p(sign_of(a), from_bits(a)));
}
