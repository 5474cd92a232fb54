/* Built for the host with the runtime's support routines. A 64-bit host has instructions for all
   of them, so the reference does not come from the routines under test. */
#include <math.h>
#include <string.h>

#include "random.h"

double __adddf3(double, double), __subdf3(double, double);
double __muldf3(double, double), __divdf3(double, double);
int __eqdf2(double, double), __nedf2(double, double), __ltdf2(double, double);
int __ledf2(double, double), __gtdf2(double, double), __gedf2(double, double);
double __floatsidf(int), __floatunsidf(unsigned), __floatdidf(i64), __floatundidf(u64);
float __floatdisf(i64), __floatundisf(u64), __truncdfsf2(double);
double __extendsfdf2(float);
int __fixdfsi(double);
unsigned __fixunsdfsi(double), __fixunssfsi(float), __bswapsi2(unsigned);
i64 __fixdfdi(double), __fixsfdi(float), __divdi3(i64, i64), __moddi3(i64, i64);
u64 __fixunsdfdi(double), __fixunssfdi(float), __udivdi3(u64, u64), __umoddi3(u64, u64);
u64 __bswapdi2(u64);
int __popcountsi2(unsigned), __popcountdi2(u64), __ctzsi2(unsigned), __ctzdi2(u64);
int __clzdi2(u64), __paritysi2(unsigned), __ffssi2(unsigned);

static u64 a, b;
static int failures;

#define CHECK(condition) \
    if (!(condition) && failures++ < 20) \
        printf("%s: %016llx %016llx\n", #condition, (long long)a, (long long)b)

static int same(double x, double y) { return isnan(x) ? isnan(y) : !memcmp(&x, &y, sizeof x); }

static void check_doubles(void)
{
    double x = as_double(a), y = as_double(b);
    float f = as_float(a >> 32);
    CHECK(same(__adddf3(x, y), x + y));
    CHECK(same(__subdf3(x, y), x - y));
    CHECK(same(__muldf3(x, y), x * y));
    CHECK(same(__divdf3(x, y), x / y));
    CHECK((__eqdf2(x, y) == 0) == (x == y) && (__nedf2(x, y) != 0) == (x != y));
    CHECK((__ltdf2(x, y) < 0) == (x < y) && (__ledf2(x, y) <= 0) == (x <= y));
    CHECK((__gtdf2(x, y) > 0) == (x > y) && (__gedf2(x, y) >= 0) == (x >= y));
    CHECK(same(__truncdfsf2(x), (float)x));
    CHECK(same(__extendsfdf2(f), f));
    CHECK(!(x > -0x1p31 - 1 && x < 0x1p31) || __fixdfsi(x) == (int)x);
    CHECK(!(x > -1 && x < 0x1p32) || __fixunsdfsi(x) == (unsigned)x);
    CHECK(!(x >= -0x1p63 && x < 0x1p63) || __fixdfdi(x) == (i64)x);
    CHECK(!(x > -1 && x < 0x1p64) || __fixunsdfdi(x) == (u64)x);
    CHECK(!(f > -1 && f < 0x1p32) || __fixunssfsi(f) == (unsigned)f);
    CHECK(!(f >= -0x1p63 && f < 0x1p63) || __fixsfdi(f) == (i64)f);
    CHECK(!(f > -1 && f < 0x1p64) || __fixunssfdi(f) == (u64)f);
}

static int ones(u64 x) { return x ? 1 + ones(x & (x - 1)) : 0; }

static void check_integers(void)
{
    unsigned word = a;
    CHECK(same(__floatsidf(word), (int)word) && same(__floatunsidf(word), word));
    CHECK(same(__floatdidf(a), (i64)a) && same(__floatundidf(a), a));
    CHECK(same(__floatdisf(a), (float)(i64)a) && same(__floatundisf(a), (float)a));
    CHECK(!b || (__udivdi3(a, b) == a / b && __umoddi3(a, b) == a % b));
    if (b && (a != 1ull << 63 || ~b))
        CHECK(__divdi3(a, b) == (i64)a / (i64)b && __moddi3(a, b) == (i64)a % (i64)b);
    CHECK(__popcountsi2(word) == ones(word) && __popcountdi2(a) == ones(a));
    CHECK(__paritysi2(word) == ones(word) % 2 && __ffssi2(word) == __builtin_ffs(word));
    CHECK(!word || __ctzsi2(word) == __builtin_ctz(word));
    CHECK(!a || (__ctzdi2(a) == __builtin_ctzll(a) && __clzdi2(a) == __builtin_clzll(a)));
    CHECK(__bswapsi2(word) == __builtin_bswap32(word) && __bswapdi2(a) == __builtin_bswap64(a));
}

int main(void)
{
    for (int i = 0; i < CASES; i++) {
        a = any_double();
        b = double_beside(a);
        check_doubles();
        a = any_size();
        b = any_size();
        if (b && below(4) == 0)
            a = a / b * b - below(2);
        check_integers();
    }
    return failures != 0;
}
