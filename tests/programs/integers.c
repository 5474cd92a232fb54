/* Integer promotions, conversions and operators. */
#include "check.h"

int main(void)
{
    signed char sc = OPAQUE(-100);
    unsigned char uc = OPAQUE(200);
    short s = OPAQUE(-30000);
    unsigned short us = OPAQUE(60000);
    int i = OPAQUE(-7);
    unsigned u = OPAQUE(7);

    CHECK(sc + uc == 100 && s + us == 30000 && ~uc == -201 && -us == -60000);
    CHECK(i / 2 == -3 && i % 2 == -1 && i >> 1 == -4 && (unsigned)i >> 29 == 7);
    CHECK(i > u && i / u == 613566755 && i % u == 4);
    CHECK((signed char)uc == -56 && (unsigned char)sc == 156 && (unsigned short)sc == 65436);
    CHECK((short)us == -5536 && (unsigned)s == 4294937296u);
    CHECK((uc += 100) == 44 && (sc -= 100) == 56 && (us <<= 1) == 54464 && (s *= 2) == 5536);
    uc = 255;
    CHECK(uc++ == 255 && uc == 0 && --uc == 255);
    CHECK((i /= 2u) == 2147483644 && (uc /= -1) == 1 && (u >>= 1LL) == 3);

    _Bool b = OPAQUE(256);
    CHECK(b == 1 && (b += 2) == 1 && b-- == 1 && b == 0 && b-- == 0 && b == 1);
    CHECK((_Bool)OPAQUE(0.25) && (_Bool)OPAQUE(1LL << 40) && (_Bool)OPAQUE(&b));

    CHECK(HAS_TYPE(uc + uc, int) && HAS_TYPE(1u + 1L, unsigned long));
    CHECK(HAS_TYPE(1u + 1LL, long long) && HAS_TYPE(uc << 1LL, int) && HAS_TYPE(+s, int));
    return RESULT;
}
