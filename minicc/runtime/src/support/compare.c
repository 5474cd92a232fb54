/* Comparison of doubles. Each result stands to zero as the first operand does to the second; for
   a NaN it makes the comparison that the routine is named after false, except for `ne`. */
#include "../bits.h"

INLINE int compare(double x, double y, int unordered)
{
    u64 a = double_bits(x), b = double_bits(y);
    u32 larger = max_unsigned(rank(a), rank(b));
    if (larger > HIGH_INF)
        return unordered;
    i32 negative = (i32)high(a) >> 31;
    if ((i32)(high(a) ^ high(b)) < 0)
        return larger ? negative | 1 : 0;
    i32 difference = high(a) - high(b);
    if (!difference)
        difference = (low(a) > low(b)) - (low(a) < low(b));
    return (difference ^ negative) - negative;
}

INLINE int differ(double x, double y)
{
    u64 a = double_bits(x), b = double_bits(y);
    if (a == b)
        return rank(a) > HIGH_INF;
    return ((high(a) | high(b)) << 1 | low(a) | low(b)) != 0;
}

int __eqdf2(double x, double y) { return differ(x, y); }
int __nedf2(double x, double y) { return differ(x, y); }
int __ltdf2(double x, double y) { return compare(x, y, 1); }
int __ledf2(double x, double y) { return compare(x, y, 1); }
int __gtdf2(double x, double y) { return compare(x, y, -1); }
int __gedf2(double x, double y) { return compare(x, y, -1); }
