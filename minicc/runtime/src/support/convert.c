/* Conversions between double and the 32-bit types. An integer that does not fit saturates. */
#include "../bits.h"

INLINE double from_word(u32 sign, u32 x)
{
    if (!x)
        return 0.0;
    int shift = clz(x);
    x <<= shift;
    return as_double(pair(sign + ((u32)(1053 - shift) << 20) + (x >> 11), x << 21));
}

double __floatsidf(i32 x) { return from_word(x & SIGN, x < 0 ? -(u32)x : (u32)x); }
double __floatunsidf(u32 x) { return from_word(0, x); }

/* The first 32 bits of a normal double's significand. */
INLINE u32 leading_word(u64 a) { return (u32)(a >> 21) | 0x80000000u; }

i32 __fixdfsi(double x)
{
    u64 a = double_bits(x);
    int shift = 1054 - exponent_field(a);
    i32 negative = (i32)high(a) >> 31;
    if (shift > 31)
        return 0;
    if (shift < 1)
        return negative ^ 0x7FFFFFFF;
    return ((leading_word(a) >> shift) ^ negative) - negative;
}

u32 __fixunsdfsi(double x)
{
    u64 a = double_bits(x);
    int shift = 1054 - ((i32)high(a) >> 20); /* large if x is negative */
    if (shift > 31)
        return 0;
    return shift < 0 ? ~0u : leading_word(a) >> shift;
}

u32 __fixunssfsi(float x)
{
    u32 a = float_bits(x);
    int shift = 158 - ((i32)a >> 23);
    if (shift > 31)
        return 0;
    return shift < 0 ? ~0u : (a << 8 | 0x80000000u) >> shift;
}

double __extendsfdf2(float x)
{
    u32 sign = float_bits(x) & SIGN, a = float_bits(x) & ~SIGN;
    u32 bias = (1023 - 127) << 20;
    if (a - 0x800000 >= FLOAT_INF - 0x800000) {
        if (!a)
            return from_high(sign);
        if (a >= FLOAT_INF) {
            bias *= 2;
        } else {
            int shift = clz(a) - 8;
            a <<= shift;
            bias -= shift << 20;
        }
    }
    return as_double(pair(sign | ((a >> 3) + bias), a << 29));
}

float __truncdfsf2(double x)
{
    u64 a = double_bits(x);
    int exponent = exponent_field(a) - (1023 - 127);
    u32 result, rest;
    if ((u32)(exponent - 1) < 254) {
        result = (u32)(a >> 29) - ((u32)(1023 - 127) << 23);
        rest = low(a) << 3;
    } else if (exponent > 0) {
        return as_float(sign_of(a) | (rank(a) > HIGH_INF ? FLOAT_NAN : FLOAT_INF));
    } else if (exponent < -23) {
        return as_float(sign_of(a));
    } else {
        u64 denormal = mul(leading_word(a), 1u << (23 + exponent));
        result = high(denormal);
        rest = low(denormal) | (low(a) << 11 != 0);
    }
    return as_float(sign_of(a) | (result + ((rest | (result & 1)) > 0x80000000u)));
}
