/* Classification, signs and order. */
#include "real.h"

int NAME(__signbit)(REAL x) { return sign_bit(x) != 0; }

int NAME(__fpclassify)(REAL x)
{
    if (size_of(x) >= INFINITE)
        return is_nan(x) ? FP_NAN : FP_INFINITE;
    return size_of(x) >= UNIT ? FP_NORMAL : size_of(x) ? FP_SUBNORMAL : FP_ZERO;
}

/* Integers in the order of the numbers, with -0 just before +0. */
INLINE BITS key(REAL x) { return sign_bit(x) ? ~to_bits(x) : to_bits(x) | NEGATIVE; }

int NAME(__relation)(REAL x, REAL y)
{
    if (is_nan(x) || is_nan(y))
        return 8;
    return key(x) == key(y) || !(size_of(x) | size_of(y)) ? 2 : key(x) < key(y) ? 1 : 4;
}

REAL NAME(fmin)(REAL x, REAL y) { return is_nan(x) || (!is_nan(y) && key(y) < key(x)) ? y : x; }
REAL NAME(fmax)(REAL x, REAL y) { return is_nan(x) || (!is_nan(y) && key(y) > key(x)) ? y : x; }
REAL NAME(fdim)(REAL x, REAL y) { return x <= y ? 0 : x - y; }
REAL NAME(fabs)(REAL x) { return to_real(size_of(x)); }
REAL NAME(copysign)(REAL x, REAL y) { return to_real(size_of(x) | sign_bit(y)); }
REAL NAME(nan)(const char *payload) { return to_real(NOT_A_NUMBER); }

REAL NAME(nextafter)(REAL x, REAL y)
{
    int relation = NAME(__relation)(x, y);
    if (relation & (8 | 2))
        return is_nan(x) ? x : y;
    if (!size_of(x))
        return to_real(sign_bit(y) | 1);
    return to_real((relation == 1) == !sign_bit(x) ? to_bits(x) + 1 : to_bits(x) - 1);
}
