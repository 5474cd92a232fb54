/* The functions of libm that have one right answer. */
#include <math.h>

#include "random.h"

#define SHOW_ALL(T, S, show_real, x, y, n) \
    do { \
        T whole; \
        int exponent; \
        show_real(x), show_real(y), show_real(sqrt##S(x)), show_real(fabs##S(x)); \
        show_real(floor##S(x)), show_real(ceil##S(x)), show_real(trunc##S(x)); \
        show_real(round##S(x)), show_real(rint##S(x)), show_real(nearbyint##S(x)); \
        show_real(fmod##S(x, y)), show_real(remainder##S(x, y)), show_real(logb##S(x)); \
        show_real(ldexp##S(x, n)), show_real(scalbn##S(y, n)), show_real(nextafter##S(x, y)); \
        show_real(modf##S(x, &whole)), show_real(whole), show_real(frexp##S(x, &exponent)); \
        show(isnan(x) ? 1 : isinf(x) ? 2 : fpclassify(x) == FP_SUBNORMAL ? 3 : isnormal(x) * 4); \
        show(isless(x, y) + 2 * islessequal(x, y) + 4 * isgreater(x, y) + 8 * isunordered(x, y)); \
        show(isgreaterequal(x, y) + 2 * islessgreater(x, y) + 4 * !signbit(x)); \
        if (isfinite(x) && x != 0 && !isnan(y)) { \
            show(exponent), show(ilogb##S(x)), show_real(copysign##S(x, y)); \
            show_real(fmin##S(x, y)), show_real(fmax##S(x, y)); \
        } \
        if (isnormal(x) && isnormal(y) && fabs##S(x) > 1e-20f) \
            show_real(fdim##S(x, y)); \
        show_real(fma##S(x, y, whole)), show_real(fma##S(x, y, -(T)((double)x * y))); \
        show_real(fma##S(x, x, y)); \
        if (fabs##S(x) < 2e9f) \
            show(lround##S(x)), show(lrint##S(x)); \
        if (fabs##S(x) < 9e18f) \
            show(llround##S(x)), show(llrint##S(x)); \
        putchar('\n'); \
    } while (0)

int main(void)
{
    for (int i = 0; i < CASES; i++) {
        u64 a = below(2) ? any_double() : near_exponent(1024), b = double_beside(a);
        double x = as_double(a), y = as_double(b);
        int n = below(2) ? (int)below(120) - 60 : below(2) ? (int)below(4400) - 2200 : (int)next();
        SHOW_ALL(double, , show_double, x, y, n);
        float u = below(2) ? (float)x : as_float(a >> 32), v = as_float(b >> 32);
        SHOW_ALL(float, f, show_float, u, v, n);
    }
}
