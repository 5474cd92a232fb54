/* The special cases of pow. */
#include "real.h"

/* 0 if y is not an integer, 1 if it is odd, and 2 if it is even or infinite. */
INLINE int parity(REAL y)
{
    int power = (int)(size_of(y) >> FRACTION) - BIAS;
    if (power < 0 || power > FRACTION)
        return power < 0 ? 0 : 2;
    BITS from_units = to_bits(y) << (WIDTH - 1 - FRACTION + power);
    return from_units << 1 ? 0 : from_units ? 1 : 2;
}

/* Tells whether x^y needs no logarithm. `result` then gets its bits, and otherwise its sign. */
INLINE int is_special_power(REAL x, REAL y, BITS *result)
{
    *result = ONE;
    if (!size_of(y) || to_bits(x) == ONE)
        return 1;
    int kind = sign_bit(x) ? parity(y) : 2;
    *result = NOT_A_NUMBER;
    if (is_nan(x) || is_nan(y) || (!kind && is_ordinary(x)))
        return 1;
    *result = kind == 1 ? NEGATIVE : 0;
    if (size_of(x) == ONE)
        *result |= ONE;
    else if (is_ordinary(x))
        return 0;
    else if (!size_of(x) != !sign_bit(y))
        *result |= INFINITE;
    return 1;
}
