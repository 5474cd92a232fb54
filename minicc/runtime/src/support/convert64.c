/* Conversions between floating-point numbers and 64-bit integers, which saturate. */
#include "../bits.h"

INLINE u64 absolute(i64 x) { return x < 0 ? -(u64)x : (u64)x; }

INLINE double to_double(u32 sign, u64 x)
{
    u32 h = high(x), l = low(x);
    int exponent = 1085;
    if (!h) {
        if (!l)
            return 0.0;
        h = l;
        l = 0;
        exponent -= 32;
    }
    int shift = clz(h);
    u64 m = pair(funnel(h, l, shift), l << shift);
    return rounded((m >> 11) + pair(sign + ((u32)(exponent - shift) << 20), 0), low(m) << 21);
}

double __floatdidf(i64 x) { return to_double(sign_of(x), absolute(x)); }
double __floatundidf(u64 x) { return to_double(0, x); }

/* The FPU rounds the leading word, whose last bit stands for all that follow. */
INLINE float to_float(u32 sign, u64 x)
{
    if (!high(x))
        return as_float(sign | float_bits((float)low(x)));
    int shift = clz(high(x));
    u32 leading = funnel(high(x), low(x), shift) | (low(x) << shift != 0);
    return as_float(sign + float_bits((float)leading) + ((u32)(32 - shift) << 23));
}

float __floatdisf(i64 x) { return to_float(sign_of(x), absolute(x)); }
float __floatundisf(u64 x) { return to_float(0, x); }

/* The integer part of a number whose significand fills m and whose first bit is worth 2^e. */
INLINE u64 to_unsigned(u64 m, int e)
{
    if (e < 0)
        return 0;
    return e > 63 ? ~0ull : m >> (63 - e);
}

INLINE i64 to_signed(u32 sign, u64 m, int e)
{
    if (e > 62)
        return sign ? pair(SIGN, 0) : ~pair(SIGN, 0);
    u64 x = to_unsigned(m, e);
    return sign ? -x : x;
}

i64 __fixdfdi(double x)
{
    u64 a = double_bits(x);
    return to_signed(sign_of(a), a << 11 | pair(SIGN, 0), exponent_field(a) - 1023);
}

u64 __fixunsdfdi(double x)
{
    u64 a = double_bits(x);
    return to_unsigned(a << 11 | pair(SIGN, 0), ((i32)high(a) >> 20) - 1023);
}

i64 __fixsfdi(float x)
{
    u32 a = float_bits(x);
    return to_signed(a & SIGN, pair(a << 8 | SIGN, 0), (int)(a >> 23 & 0xFF) - 127);
}

u64 __fixunssfdi(float x)
{
    u32 a = float_bits(x);
    return to_unsigned(pair(a << 8 | SIGN, 0), ((i32)a >> 23) - 127);
}
