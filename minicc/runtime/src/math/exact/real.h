/* The functions whose results are exact are written once for both precisions: the headers beside
   this one define them for float if SINGLE is defined, and for double otherwise. They work on the
   bits, so they treat denormal floats rightly too. */
#include <math.h>

#include "../../bits.h"

#ifdef SINGLE
typedef float REAL;
typedef u32 BITS;
enum { FRACTION = 23, BIAS = 127 };
#define NAME(function) function##f
#define to_bits float_bits
#define to_real as_float
#define leading_zeros clz
#else
typedef double REAL;
typedef u64 BITS;
enum { FRACTION = 52, BIAS = 1023 };
#define NAME(function) function
#define to_bits double_bits
#define to_real as_double
#define leading_zeros clz64
#endif

#define WIDTH (8 * (int)sizeof(BITS))
#define UNIT ((BITS)1 << FRACTION) /* the hidden bit */
#define NEGATIVE ((BITS)1 << (WIDTH - 1))
#define ONE ((BITS)BIAS << FRACTION)
#define INFINITE ((BITS)(2 * BIAS + 1) << FRACTION)
#define NOT_A_NUMBER (INFINITE | UNIT >> 1)

INLINE BITS size_of(REAL x) { return to_bits(x) & ~NEGATIVE; }
INLINE BITS sign_bit(REAL x) { return to_bits(x) & NEGATIVE; }
INLINE int is_nan(REAL x) { return size_of(x) > INFINITE; }
INLINE int is_ordinary(REAL x) { return size_of(x) - 1 < INFINITE - 1; } /* finite, not zero */

/* Shifts m, which is not zero, until its first bit is the hidden one. */
INLINE BITS normalise(BITS m, int *exponent)
{
    int shift = leading_zeros(m) - (WIDTH - 1 - FRACTION);
    *exponent -= shift;
    return m << shift;
}

/* The significand and biased exponent of an ordinary number. */
INLINE BITS decompose(REAL x, int *exponent)
{
    *exponent = (int)(size_of(x) >> FRACTION);
    if (*exponent)
        return (to_bits(x) & (UNIT - 1)) | UNIT;
    *exponent = 1;
    return normalise(size_of(x), exponent);
}

INLINE REAL compose(BITS sign, BITS m, int exponent)
{
    if (exponent > 2 * BIAS)
        return to_real(sign | INFINITE);
    if (exponent > 0)
        return to_real(sign | (((BITS)(exponent - 1) << FRACTION) + m));
    int shift = min(1 - exponent, FRACTION + 2);
    return to_real(sign | (m + ((BITS)1 << (shift - 1)) - !(m >> shift & 1)) >> shift);
}
