/* The length of a vector. Extended numbers neither overflow nor underflow. */
#include "extended.h"

double hypot(double x, double y)
{
    u64 a = double_bits(x), b = double_bits(y);
    if (max_unsigned(rank(a), rank(b)) >= HIGH_INF)
        return from_high(rank(a) == HIGH_INF || rank(b) == HIGH_INF ? HIGH_INF : HIGH_NAN);
    ext u = from_bits(a), v = from_bits(b);
    return to_double(0, __ext_root(__ext_add(multiply(u, u), multiply(v, v))));
}
