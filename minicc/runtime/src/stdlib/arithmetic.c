/* Absolute values, quotients and random numbers. */
#include <inttypes.h>
#include <stdlib.h>

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return x < 0 ? -x : x; }
intmax_t imaxabs(intmax_t x) { return x < 0 ? -x : x; }

div_t div(int n, int d) { return (div_t){n / d, n - n / d * d}; }
ldiv_t ldiv(long n, long d) { return (ldiv_t){n / d, n - n / d * d}; }
lldiv_t lldiv(long long n, long long d) { return (lldiv_t){n / d, n - n / d * d}; }
imaxdiv_t imaxdiv(intmax_t n, intmax_t d) { return (imaxdiv_t){n / d, n - n / d * d}; }

static uint64_t state = 1;

void srand(unsigned seed) { state = seed; }

/* Linear congruential, with the multiplier of Knuth's MMIX. Only the high bits are good. */
int rand(void)
{
    state = state * 6364136223846793005u + 1;
    return (int)(state >> 33);
}
