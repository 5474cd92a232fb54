/* float and double: arithmetic, comparisons and conversions. */
#include "check.h"

static double weigh(float a, int b, double c, float d) { return a * b + c / d; }

int main(void)
{
    float f = OPAQUE(0.1f), zero = OPAQUE(0.0f);
    double d = OPAQUE(0.1), nan = OPAQUE(0.0) / OPAQUE(0.0);

    CHECK(f != d && f == (float)d && f * 3 == 0.3f + 0.0f && d * 3 != 0.3);
    CHECK(nan != nan && !(nan < 1) && !(nan >= 1) && nan && !!nan && !-zero);
    CHECK(1 / -zero < -1e38f && -d == -0.1);
    CHECK((int)OPAQUE(-2.9) == -2 && (unsigned)OPAQUE(4e9) == 4000000000u);
    CHECK((long long)OPAQUE(-1e18) == -1000000000000000000 && (unsigned char)OPAQUE(200.5f) == 200);
    CHECK((unsigned long long)OPAQUE(1e19f) == 9999999980506447872u);
    CHECK((float)OPAQUE(16777217) == 16777216 && (double)OPAQUE(-1u) == 4294967295.0);
    CHECK((double)OPAQUE(-1ull) == 0x1p64 && (float)OPAQUE(-3LL) == -3);
    /* By way of double, each of these would round twice and come out wrong. */
    CHECK((float)OPAQUE(0x4000004000000001) == 0x1.000002p62f);
    CHECK((float)0x4000004000000001 == 0x1.000002p62f && 1.00000005960464477539062501f > 1);

    int i = 7;
    CHECK((i *= 1.5) == 10 && f++ == 0.1f && f == 1.1f && (d -= 1) == -0.9);
    CHECK(weigh(1.5f, 4, 1, 8) == 6.125);
    CHECK(HAS_TYPE(f + 1LL, float) && HAS_TYPE(f + 1.0, double) && HAS_TYPE(1.0L, long double));
    return RESULT;
}
