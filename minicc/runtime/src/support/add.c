/* Addition and subtraction of doubles.

   The larger operand stays packed, and the smaller one's aligned significand is added to it. When
   that leaves the exponent field alone, only rounding remains. */
#include "../bits.h"

/* The sum s carried out of the fraction of a number whose sign and exponent are `top`. */
INLINE double after_carry(u32 top, u64 s, u32 rest)
{
    if ((top & ~SIGN) == HIGH_INF - 0x100000)
        return from_high(top + 0x100000);
    u64 m = pair(high(s) - top + 0x100000, low(s)) >> 1;
    return rounded(pair(top + high(m), low(m)), low(s) << 31 | (rest != 0));
}

/* The difference s borrowed from the exponent, likewise. */
INLINE double after_borrow(u32 top, int exponent, u64 s, u32 rest)
{
    u32 h = high(s) - top + 0x100000, l = low(s);
    int shift = clz(h | 1) - 11;
    if (h && shift < exponent) {
        h = (h << shift | l >> (32 - shift)) + top - ((u32)(shift + 1) << 20);
        return rounded(pair(h, l << shift | rest >> (32 - shift)), rest << shift);
    }

    /* So much cancels only if the exponents differ by at most 1, and then the result is exact. */
    u64 m = pair(h, l) << 1 | rest >> 31;
    if (!m)
        return 0.0;
    shift = min(clz64(m) - 10, exponent - 1);
    m = m << shift >> 1;
    return as_double(pair(top - ((u32)(shift + 1) << 20) + high(m), low(m)));
}

INLINE double add(u64 a, u64 b)
{
    i32 opposite = high(a) ^ high(b);
    if (magnitude(a) < magnitude(b)) {
        u64 larger = b;
        b = a;
        a = larger;
    }
    int exponent = exponent_field(a), distance = exponent - exponent_field(b);
    if (exponent == 0x7FF)
        return opposite < 0 && rank(b) == HIGH_INF ? from_high(HIGH_NAN)
             : as_double(rank(a) > HIGH_INF ? a | pair(HIGH_NAN, 0) : a);

    u64 m = mantissa(b);
    if (distance == exponent) { /* b is zero or denormal */
        m = magnitude(b);
        if (!exponent) {
            if (opposite >= 0)
                return as_double(a + m);
            return magnitude(a) == m ? 0.0 : as_double(a - m);
        }
        if (!m)
            return as_double(a);
        distance--;
    }

    /* One multiplication shifts a word and keeps the bits that leave it. */
    u32 rest = 0;
    if (distance > 32) {
        if (distance > 54)
            return as_double(a);
        u32 scale = 1u << (64 - distance);
        u64 below = mul(low(m), scale), shifted = mul(high(m), scale) + high(below);
        rest = low(shifted) | (low(below) != 0);
        m = high(shifted);
    } else if (distance) {
        u32 scale = 1u << (32 - distance);
        u64 below = mul(low(m), scale);
        rest = low(below);
        m = mul(high(m), scale) + high(below);
    }

    u32 top = high(a) & 0xFFF00000;
    u64 s;
    if (opposite >= 0) {
        s = a + m;
        if ((high(s) ^ top) >> 20)
            return after_carry(top, s, rest);
    } else {
        s = a - m - (u32)(rest != 0);
        rest = -rest;
        if ((high(s) ^ top) >> 20)
            return after_borrow(top, exponent, s, rest);
    }
    return rounded(s, rest);
}

double __adddf3(double a, double b)
{
    return add(double_bits(a), double_bits(b));
}

double __subdf3(double a, double b)
{
    return add(double_bits(a), double_bits(b) ^ pair(SIGN, 0));
}
