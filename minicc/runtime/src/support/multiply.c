/* Multiplication of doubles. */
#include "../bits.h"

double __muldf3(double x, double y)
{
    u64 a = double_bits(x), b = double_bits(y);
    u32 sign = (high(a) ^ high(b)) & SIGN;
    int ea = exponent_field(a), eb = exponent_field(b);
    if (max_unsigned(ea - 1, eb - 1) < 0x7FE) {
        a = mantissa(a);
        b = mantissa(b);
    } else {
        u32 larger = max(rank(a), rank(b)), smaller = min(rank(a), rank(b));
        if (larger >= HIGH_INF)
            return from_high(larger > HIGH_INF || !smaller ? HIGH_NAN : sign | HIGH_INF);
        if (!smaller || ea == eb)
            return from_high(sign);
        if (ea) { /* Only one is denormal; let it be a. */
            u64 denormal = b;
            b = a;
            a = denormal;
            eb = ea;
        }
        a = unpack_denormal(a, &ea);
        b = mantissa(b);
    }

    /* The product has 105 or 106 bits: top, then the low words of middle and bottom. */
    u64 bottom = mul(low(a), low(b));
    u64 middle = mul(high(a), low(b)) + high(bottom) + mul(low(a), high(b));
    u64 top = mul(high(a), high(b)) + high(middle);
    u64 tail = pair(low(top), low(middle));
    u32 h = (u32)(top >> 21), l = (u32)(tail >> 21), rest = low(middle) << 11;
    int exponent = ea + eb - 1022;
    if (h < 0x100000) {
        h = (u32)(top >> 20);
        l = (u32)(tail >> 20);
        rest += rest;
        exponent--;
    }
    return pack(sign, exponent, pair(h, l), rest | (low(bottom) != 0));
}
