/* Rounding to an integer. */
#include "real.h"

enum direction { INWARD, OUTWARD, HALF_OUTWARD, HALF_EVEN };

INLINE REAL integral(REAL x, enum direction direction)
{
    BITS bits = to_bits(x), size = size_of(x);
    int power = (int)(size >> FRACTION) - BIAS;
    if (power >= FRACTION)
        return x;
    if (power < 0) {
        int up = direction == OUTWARD ? size != 0
               : direction == HALF_OUTWARD ? power == -1
               : direction == HALF_EVEN && size > ONE - UNIT;
        return to_real(sign_bit(x) | (up ? ONE : 0));
    }
    BITS below = (UNIT - 1) >> power;
    if (direction == OUTWARD)
        bits += below;
    else if (direction != INWARD)
        bits += below / 2 + (direction == HALF_OUTWARD || bits & (below + 1));
    return to_real(bits & ~below);
}

REAL NAME(trunc)(REAL x) { return integral(x, INWARD); }
REAL NAME(floor)(REAL x) { return sign_bit(x) ? integral(x, OUTWARD) : integral(x, INWARD); }
REAL NAME(ceil)(REAL x) { return sign_bit(x) ? integral(x, INWARD) : integral(x, OUTWARD); }
REAL NAME(round)(REAL x) { return integral(x, HALF_OUTWARD); }
REAL NAME(rint)(REAL x) { return integral(x, HALF_EVEN); }
REAL NAME(nearbyint)(REAL x) { return integral(x, HALF_EVEN); }
long NAME(lround)(REAL x) { return (long)integral(x, HALF_OUTWARD); }
long NAME(lrint)(REAL x) { return (long)integral(x, HALF_EVEN); }
long long NAME(llround)(REAL x) { return (long long)integral(x, HALF_OUTWARD); }
long long NAME(llrint)(REAL x) { return (long long)integral(x, HALF_EVEN); }

REAL NAME(modf)(REAL x, REAL *whole)
{
    *whole = integral(x, INWARD);
    if (size_of(x) < ONE || is_nan(x))
        return x;
    return to_real(sign_bit(x) | (size_of(x) == INFINITE ? 0 : size_of(x - *whole)));
}
