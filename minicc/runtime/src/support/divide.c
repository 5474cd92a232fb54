/* Division of doubles. */
#include "../bits.h"

double __divdf3(double x, double y)
{
    u64 a = double_bits(x), b = double_bits(y);
    u32 sign = (high(a) ^ high(b)) & SIGN;
    int ea = exponent_field(a), eb = exponent_field(b);
    if (max_unsigned(ea - 1, eb - 1) < 0x7FE) {
        a = mantissa(a);
        b = mantissa(b);
    } else {
        u32 ra = rank(a), rb = rank(b);
        if (max(ra, rb) > (int)HIGH_INF || (ra == rb && (!ra || ra == HIGH_INF)))
            return from_high(HIGH_NAN);
        if (!ra || rb == HIGH_INF)
            return from_high(sign);
        if (!rb || ra == HIGH_INF)
            return from_high(sign | HIGH_INF);
        a = unpack(a, &ea);
        b = unpack(b, &eb);
    }

    int exponent = ea - eb + 1023;
    if (a < b) {
        a += a;
        exponent--;
    }

    /* Long division in two digits, of 31 and 23 bits. Neither estimate is too large; the first is
       short by under 5, which the second makes up, and that is short by at most 1. Remainders are
       small, so they come out right modulo 2^64. */
    u32 r = reciprocal((u32)(b >> 21));
    u32 first = mul_high((u32)(a >> 22), r);
    a = (a << 30) - first * b;
    u32 second = mul_high((u32)(a >> 24), r) >> 5;
    a = (a << 23) - second * b;
    if (a >= b) {
        a -= b;
        second++;
    }
    return pack(sign, exponent, ((u64)first << 22) + (second >> 1), second << 31 | (a != 0));
}
