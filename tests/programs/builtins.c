/* Built-in functions. */
#include "check.h"

int main(void)
{
    unsigned x = OPAQUE(0x00F01200u);
    unsigned long long y = OPAQUE(0x0000700000000000ull);

    CHECK(__builtin_clz(x) == 8 && __builtin_ctz(x) == 9 && __builtin_popcount(x) == 6);
    CHECK(__builtin_ffs(x) == 10 && __builtin_ffs(x & 1) == 0 && __builtin_parity(x + 1) == 1);
    CHECK(__builtin_clzll(y) == 17 && __builtin_ctzll(y) == 44 && __builtin_popcountll(y) == 3);
    CHECK(__builtin_ffsll(y) == 45 && __builtin_parityll(y) == 1 && __builtin_clrsb(-x) == 7);
    CHECK(__builtin_bswap16(x) == 0x12 && __builtin_bswap32(x) == 0x0012F000);
    CHECK(__builtin_bswap64(y) == 0x700000 && sizeof(char[__builtin_ctz(8)]) == 3);
    CHECK(__builtin_abs(-x) == x && __builtin_llabs(-y) == y && __builtin_expect(x, 0) == x);

    double d = OPAQUE(-2.5), inf = OPAQUE(__builtin_inf());
    float nan = OPAQUE(__builtin_nanf(""));
    CHECK(__builtin_fabs(d) == 2.5 && __builtin_copysignf(3, d) == -3 && __builtin_signbit(d));
    CHECK(__builtin_isnan(nan) && !__builtin_isnan(inf) && __builtin_isinf_sign(-inf) == -1);
    CHECK(__builtin_isnormal(d) && !__builtin_isnormal(d * 0) && !__builtin_isfinite(nan));
    CHECK(__builtin_fpclassify(1, 2, 3, 4, 5, OPAQUE(1e-320)) == 4 && __builtin_isunordered(d, nan));
    CHECK(__builtin_isless(d, 0) && !__builtin_islessgreater(nan, d));

    int i;
    unsigned char c;
    long long wide;
    CHECK(__builtin_add_overflow(OPAQUE(2147483647), 1, &i) && i == -2147483647 - 1);
    CHECK(!__builtin_sub_overflow(OPAQUE(1u), 2u, &i) && i == -1);
    CHECK(__builtin_mul_overflow(OPAQUE(16), 16, &c) && c == 0);
    CHECK(__builtin_mul_overflow(y, y, &wide) && !__builtin_mul_overflow(y, -3, &wide));

    char text[4];
    __builtin_memcpy(text, "abc", 4);
    CHECK(__builtin_strlen(text) == 3);
    return RESULT;
}
