/* Words, pairs of words, and the bits of floating-point numbers. */
#ifndef BITS_H
#define BITS_H

typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;

#define INLINE static inline __attribute__((always_inline))

#define SIGN 0x80000000u         /* of a float, or of a double's high word */
#define FLOAT_INF 0x7F800000u
#define FLOAT_NAN 0x7FC00000u
#define FLOAT_ONE 0x3F800000u
#define HIGH_INF 0x7FF00000u     /* HIGH_ constants are a double's high word */
#define HIGH_NAN 0x7FF80000u
#define HIGH_ONE 0x3FF00000u

INLINE u32 high(u64 x) { return (u32)(x >> 32); }
INLINE u32 low(u64 x) { return (u32)x; }
INLINE u64 pair(u32 h, u32 l) { return (u64)h << 32 | l; }
INLINE u64 mul(u32 a, u32 b) { return (u64)a * b; }
INLINE u32 mul_high(u32 a, u32 b) { return high(mul(a, b)); }
INLINE i32 mul_high_signed(i32 a, i32 b) { return (i32)((i64)a * b >> 32); }
INLINE int min(int a, int b) { return a < b ? a : b; }
INLINE int max(int a, int b) { return a > b ? a : b; }
INLINE u32 max_unsigned(u32 a, u32 b) { return a > b ? a : b; }

/* Leading zeros of a number that is not zero. */
INLINE int clz(u32 x) { return __builtin_clz(x); }
INLINE int clz64(u64 x) { return high(x) ? clz(high(x)) : 32 + clz(low(x)); }

/* The high word of h:l << n, for n from 0 to 31. */
INLINE u32 funnel(u32 h, u32 l, int n) { return h << n | l >> 1 >> (31 - n); }

union double_bits { double value; u64 bits; };
union float_bits { float value; u32 bits; };

INLINE u64 double_bits(double x) { union double_bits u; u.value = x; return u.bits; }
INLINE double as_double(u64 x) { union double_bits u; u.bits = x; return u.value; }
INLINE u32 float_bits(float x) { union float_bits u; u.value = x; return u.bits; }
INLINE float as_float(u32 x) { union float_bits u; u.bits = x; return u.value; }

/* The double whose low word is zero. */
INLINE double from_high(u32 h) { return as_double(pair(h, 0)); }

INLINE u32 sign_of(u64 x) { return high(x) & SIGN; }
INLINE int exponent_field(u64 x) { return high(x) >> 20 & 0x7FF; }
INLINE u64 magnitude(u64 x) { return pair(high(x) & ~SIGN, low(x)); }

/* A double's magnitude in one word, which compares rightly with any HIGH_ constant. */
INLINE u32 rank(u64 x) { return (high(x) & ~SIGN) | (low(x) != 0); }

/* The 53 bits of a normal double. */
INLINE u64 mantissa(u64 x) { return pair((high(x) & 0xFFFFF) | 0x100000, low(x)); }

/* The same for a denormal, and its biased exponent, which comes out below 1. */
INLINE u64 unpack_denormal(u64 x, int *exponent)
{
    int shift = clz64(magnitude(x)) - 11;
    *exponent = 1 - shift;
    return magnitude(x) << shift;
}

/* The same for any finite double but zero. */
INLINE u64 unpack(u64 x, int *exponent)
{
    *exponent = exponent_field(x);
    return *exponent ? mantissa(x) : unpack_denormal(x, exponent);
}

/* The 24 bits of a finite float above zero, likewise. */
INLINE u32 unpack_float(u32 x, int *exponent)
{
    int shift = max(clz(x) - 8, 0);
    x <<= shift;
    *exponent = (int)(x >> 23) - shift;
    return (x & 0x7FFFFF) | 0x800000;
}

/* Rounds to nearest, ties to even. `rest` holds the bits that follow x; any that do not fit are
   ORed into a low bit. A carry out of the fraction raises the exponent, as it should. */
INLINE double rounded(u64 x, u32 rest)
{
    return as_double(x + (u32)((rest | (low(x) & 1)) > 0x80000000u));
}

/* Rounds 53 bits m and their rest to a double with a biased exponent of any size. */
INLINE double pack(u32 sign, int exponent, u64 m, u32 rest)
{
    if ((u32)(exponent - 1) < 0x7FE)
        return rounded(pair(sign + ((u32)(exponent - 1) << 20) + high(m), low(m)), rest);
    if (exponent > 0)
        return from_high(sign | HIGH_INF);
    if (exponent < -52)
        return from_high(sign);

    u32 h = high(m), l = low(m);
    int shift = 1 - exponent;
    if (shift > 32) {
        rest |= l;
        l = h;
        h = 0;
        shift -= 32;
    }
    u32 scale = 1u << (32 - shift);
    u64 below = mul(l, scale);
    return rounded(mul(h, scale) + pair(sign, high(below)), low(below) | (rest != 0));
}

/* For d >= 2^31, a value below 2^63 / (d + 1) and within 3.1 of 2^63 / d: so it is also a little
   under the reciprocal of any longer number that begins with d. The FPU gives the first 22 bits,
   and a step of Newton's method the others. */
INLINE u32 reciprocal(u32 d)
{
    float above = as_float((d >> 8) + (FLOAT_ONE - 0x800000 + 1));
    u32 r = float_bits(1.0f / above) << 8 | 0x80000000u;
    i32 error = ~(u32)(mul(r, d) >> 16);
    return r + (mul_high_signed(r >> 1, error) >> 14) - 2;
}

#endif
