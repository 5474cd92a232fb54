/* Every operation that becomes a call of a support routine. */
#include "random.h"

static void show_doubles(u64 a, u64 b)
{
    double x = as_double(a), y = as_double(b);
    float f = as_float(a >> 32);
    show(a), show(b);
    show_double(x + y), show_double(x - y), show_double(x * y), show_double(x / y);
    show((x == y) | (x != y) << 1 | (x < y) << 2 | (x <= y) << 3 | (x > y) << 4 | (x >= y) << 5);
    show_float((float)x), show_double(f);
    if (x > -0x1p31 - 1 && x < 0x1p31)
        show((int)x);
    if (x > -1 && x < 0x1p32)
        show((unsigned)x);
    if (x >= -0x1p63 && x < 0x1p63)
        show((i64)x);
    if (x > -1 && x < 0x1p64)
        show((u64)x);
    if (f > -1 && f < 0x1p32f)
        show((unsigned)f);
    if (f >= -0x1p63f && f < 0x1p63f)
        show((i64)f);
    if (f > -1 && f < 0x1p64f)
        show((u64)f);
}

static void show_integers(u64 a, u64 b)
{
    unsigned word = a;
    show(a), show(b);
    show_double((int)word), show_double(word), show_double((i64)a), show_double(a);
    show_float((i64)a), show_float(a);
    if (b)
        show(a / b), show(a % b);
    if (b && (a != 1ull << 63 || ~b))
        show((i64)a / (i64)b), show((i64)a % (i64)b);
    show(__builtin_popcount(word)), show(__builtin_popcountll(a));
    show(__builtin_parity(word)), show(__builtin_ffs(word));
    show(__builtin_bswap32(word)), show(__builtin_bswap64(a));
    if (word)
        show(__builtin_ctz(word));
    if (a)
        show(__builtin_ctzll(a)), show(__builtin_clzll(a));
}

int main(void)
{
    for (int i = 0; i < CASES; i++) {
        u64 a = any_double();
        show_doubles(a, double_beside(a));
        putchar('\n');
        a = any_size();
        show_integers(a, any_size());
        putchar('\n');
    }
}
