/* The same random numbers on every machine, and output that does not lean on printf. */
#include <stdint.h>
#include <stdio.h>

typedef int64_t i64;
typedef uint64_t u64;

static u64 next(void)
{
    static u64 state = 88172645463325252;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static unsigned below(unsigned n) { return (unsigned)(next() >> 32) % n; }

#define PICK(array) ((array)[below(sizeof(array) / sizeof *(array))])

/* Long runs of equal bits make the ties and carries that uniform bits never do. */
static u64 pattern(void)
{
    u64 run = ~0ull >> below(64);
    run <<= below(64);
    switch (below(6)) {
    case 0: return run;
    case 1: return ~run;
    case 2: return next() & run;
    case 3: return next() | run;
    case 4: return run ^ 1ull << below(64);
    default: return next();
    }
}

static u64 any_size(void)
{
    u64 x = pattern();
    return below(3) ? x >> below(64) : x;
}

static u64 near_exponent(int exponent)
{
    static const int spreads[] = {0, 1, 3, 30, 60, 1024};
    int spread = PICK(spreads);
    u64 top = (exponent + below(2 * spread + 1) - spread) & 0x7FF;
    top |= below(2) << 11;
    return top << 52 | (pattern() & ((1ull << 52) - 1));
}

/* The bits of a double, often near the end of some type's range. */
static u64 any_double(void)
{
    static const int exponents[] = {0, 1, 30, 512, 885, 1023, 1054, 1086, 1150, 1535, 2046, 2047};
    return near_exponent(PICK(exponents));
}

static u64 double_beside(u64 a)
{
    return below(8) == 0 ? a ^ any_size() : below(2) ? near_exponent(a >> 52) : any_double();
}

static double as_double(u64 x) { return (union { u64 bits; double x; }){x}.x; }
static float as_float(unsigned x) { return (union { unsigned bits; float x; }){x}.x; }

static void show(u64 x)
{
    for (int shift = x >> 32 ? 60 : x >> 8 ? 28 : 4; shift >= 0; shift -= 4)
        putchar("0123456789abcdef"[x >> shift & 15]);
    putchar(' ');
}

/* C leaves the bits of a NaN open. */
static void show_double(double x) { show(x != x ? 1 : (union { double x; u64 bits; }){x}.bits); }
static void show_float(float x) { show(x != x ? 1 : (union { float x; unsigned bits; }){x}.bits); }
