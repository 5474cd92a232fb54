/* The bit-counting and byte-swapping builtins that are not one instruction. */
#include "../bits.h"

/* In each group of four bits, how many of them are set. */
INLINE u32 nibble_counts(u32 x)
{
    x -= x >> 1 & 0x55555555;
    return (x & 0x33333333) + (x >> 2 & 0x33333333);
}

INLINE int sum_of_nibbles(u32 x)
{
    return ((x & 0x0F0F0F0F) + (x >> 4 & 0x0F0F0F0F)) * 0x01010101 >> 24;
}

INLINE int ctz(u32 x) { return 31 - clz(x & -x); }

INLINE u32 swapped(u32 x)
{
    x = x << 16 | x >> 16;
    return (x & 0x00FF00FF) << 8 | (x >> 8 & 0x00FF00FF);
}

int __popcountsi2(u32 x) { return sum_of_nibbles(nibble_counts(x)); }
int __popcountdi2(u64 x) { return sum_of_nibbles(nibble_counts(high(x)) + nibble_counts(low(x))); }
int __ctzsi2(u32 x) { return ctz(x); }
int __ctzdi2(u64 x) { return low(x) ? ctz(low(x)) : 32 + ctz(high(x)); }
int __clzdi2(u64 x) { return clz64(x); }
int __ffssi2(u32 x) { return x ? ctz(x) + 1 : 0; }
u32 __bswapsi2(u32 x) { return swapped(x); }
u64 __bswapdi2(u64 x) { return pair(swapped(low(x)), swapped(high(x))); }

int __paritysi2(u32 x)
{
    x ^= x >> 1;
    x ^= x >> 2;
    return (x & 0x11111111) * 0x11111111 >> 28 & 1;
}
