/* Taking and changing exponents. */
#include "real.h"

INLINE REAL scale(REAL x, int n)
{
    if (!is_ordinary(x))
        return x;
    int exponent;
    BITS m = decompose(x, &exponent);
    return compose(sign_bit(x), m, exponent + max(min(n, 4 * BIAS), -4 * BIAS));
}

REAL NAME(ldexp)(REAL x, int n) { return scale(x, n); }
REAL NAME(scalbn)(REAL x, int n) { return scale(x, n); }

REAL NAME(frexp)(REAL x, int *exponent)
{
    *exponent = 0;
    if (!is_ordinary(x))
        return x;
    BITS m = decompose(x, exponent);
    *exponent -= BIAS - 1;
    return compose(sign_bit(x), m, BIAS - 1);
}

INLINE int power_of(REAL x)
{
    int exponent;
    decompose(x, &exponent);
    return exponent - BIAS;
}

int NAME(ilogb)(REAL x)
{
    return is_ordinary(x) ? power_of(x) : size_of(x) ? FP_ILOGBNAN : FP_ILOGB0;
}

REAL NAME(logb)(REAL x)
{
    if (is_ordinary(x))
        return (REAL)power_of(x);
    return to_real(size_of(x) ? size_of(x) : NEGATIVE | INFINITE);
}
