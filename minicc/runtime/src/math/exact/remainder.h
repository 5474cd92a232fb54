/* Remainders. */
#include "real.h"

/* (a << distance) % b for two 53-bit numbers, and whether the quotient is odd. Each step finds 27
   bits of the quotient, perhaps short by 1, so a stays below 2b. */
INLINE u64 modulo(u64 a, u64 b, int distance, int *odd)
{
    u32 r = reciprocal((u32)(b >> 21));
    int first = distance % 27;
    u32 q = mul_high((u32)(a >> 22), r) >> (30 - first);
    a = (a << first) - q * b;
#ifdef SINGLE
    _Pragma("loopbound min 0 max 10")
#else
    _Pragma("loopbound min 0 max 77")
#endif
    for (int steps = distance / 27; steps > 0; steps--) {
        q = mul_high((u32)(a >> 22), r) >> 3;
        a = (a << 27) - q * b;
    }
    *odd = (q + (a >= b)) & 1;
    return a >= b ? a - b : a;
}

static REAL left_over(REAL x, REAL y, int nearest)
{
    if (size_of(x) >= INFINITE || is_nan(y) || !size_of(y))
        return to_real(NOT_A_NUMBER);
    if (!size_of(x) || size_of(y) == INFINITE)
        return x;
    int ea, eb, odd = 0;
    BITS sign = sign_bit(x), a = decompose(x, &ea), b = decompose(y, &eb);
    if (ea < eb - nearest)
        return x;
    if (ea < eb) {
        b += b;
        eb--;
    } else {
        enum { SPARE = 52 - FRACTION };
        a = (BITS)(modulo((u64)a << SPARE, (u64)b << SPARE, ea - eb, &odd) >> SPARE);
    }
    if (nearest && a + a + odd > b) {
        a = b - a;
        sign ^= NEGATIVE;
    }
    if (!a)
        return to_real(sign);
    a = normalise(a, &eb);
    return compose(sign, a, eb);
}

REAL NAME(fmod)(REAL x, REAL y) { return left_over(x, y, 0); }
REAL NAME(remainder)(REAL x, REAL y) { return left_over(x, y, 1); }
