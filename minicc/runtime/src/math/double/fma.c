/* x * y + z with one rounding. */
#include "extended.h"

/* top:tail * 2^(e - 127), with two bits free at the top. */
typedef struct {
    u64 top, tail;
    int e;
    u32 sign;
} wide;

/* Bits that fall off the end are ORed into the last. */
static wide shifted_down(wide w, int n)
{
    if (n >= 64) {
        w.tail = w.top | (w.tail != 0);
        w.top = 0;
        n = min(n - 64, 63);
    }
    if (n) {
        w.tail = w.top << (64 - n) | w.tail >> n | (w.tail << (64 - n) != 0);
        w.top >>= n;
    }
    return w;
}

/* The sum, with the sign in *sign and any bits beyond the first 64 ORed into the last. */
static ext fused(u64 x, u64 y, u64 z, u32 *sign)
{
    ext u = from_bits(x), v = from_bits(y), w = from_bits(z);
    wide a = {0, 0, u.e + v.e + 3, sign_of(x ^ y)}, b = {w.m >> 2, 0, w.e + 2, sign_of(z)};
    a.top = full_product(u.m >> 1, v.m >> 1, &a.tail);
    int e = max(a.e, b.e);
    a = shifted_down(a, e - a.e);
    b = shifted_down(b, e - b.e);
    if (a.top < b.top || (a.top == b.top && a.tail < b.tail)) {
        wide larger = b;
        b = a;
        a = larger;
    }
    u64 tail = a.sign == b.sign ? a.tail + b.tail : a.tail - b.tail;
    u64 top = a.sign == b.sign ? a.top + b.top + (tail < a.tail) : a.top - b.top - (tail > a.tail);
    *sign = top | tail ? a.sign : 0;
    if (!top)
        return normalised(tail, e - 64);
    int shift = clz64(top);
    return (ext){top << shift | tail >> (64 - shift) | (tail << shift != 0), e - shift};
}

INLINE int is_ordinary(u64 x) { return rank(x) - 1 < HIGH_INF - 1; }

double fma(double x, double y, double z)
{
    u64 a = double_bits(x), b = double_bits(y), c = double_bits(z);
    if (!is_ordinary(a) || !is_ordinary(b))
        return x * y + z;
    if (!is_ordinary(c))
        return rank(c) ? z : x * y;
    u32 sign;
    ext sum = fused(a, b, c, &sign);
    return to_double(sign, sum);
}

float fmaf(float x, float y, float z)
{
    u64 a = double_bits(x), b = double_bits(y), c = double_bits(z);
    if (!is_ordinary(a) || !is_ordinary(b) || !is_ordinary(c))
        return (float)((double)x * y + z);
    u32 sign;
    ext sum = fused(a, b, c, &sign);
    /* Rounding to odd on the way to a double leaves the rounding to a float correct. */
    sum.m = (sum.m & ~0x7FFull) | (sum.m & 0x7FF ? 0x800 : 0);
    return (float)to_double(sign, sum);
}
