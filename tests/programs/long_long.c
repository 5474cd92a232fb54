/* 64-bit integers. */
#include "check.h"

static long long mix(int a, long long b, int c, unsigned long long d, long long e)
{
    return a + b * c - (long long)(d >> 33) + e;
}

static int classify(long long x)
{
    switch (x) {
    case 1: return 1;
    case 1LL << 32 | 1: return 2;
    case -5 ... -2: return 3;
    default: return 4;
    }
}

int main(void)
{
    long long a = OPAQUE(-81985529216486895LL);
    unsigned long long b = OPAQUE(0xFEDCBA9876543210);

    CHECK(a / 1000003 == -81985283260LL && a % 1000003 == -637115);
    CHECK(b / 0x100000001 == 0xFEDCBA97 && b * b == 0xDEEC6CD7A44A4100);
    CHECK(a >> OPAQUE(40) == -74566 && b >> OPAQUE(40) == 0xFEDCBA && b << OPAQUE(60) == 0);
    CHECK(a < 0 && b > 0 && a == b + 1 && -a == 0x0123456789ABCDEF && ~a == -a - 1);
    CHECK((int)a == 0x76543211 && (short)b == 0x3210 && !!OPAQUE(1LL << 32));
    CHECK((long long)OPAQUE(-1) == -1 && (long long)OPAQUE(-1u) == 4294967295);
    CHECK(mix(1, 1LL << 35, -2, b, 5) == -68719476736 + 6 - 0x7F6E5D4C);
    CHECK(classify(1) == 1 && classify(0x100000001) == 2 && classify(-3) == 3);
    CHECK(classify(0xFFFFFFFD) == 4 && classify(-1) == 4);
    return RESULT;
}
