/* Reading integers. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "../bits.h"
#include "../text.h"

/* Reads a number for a type whose greatest value is `limit`. */
static u64 read_integer(const char *text, char **end, int base, u64 limit, int is_signed)
{
    if (end)
        *end = (char *)text;
    if (base < 0 || base == 1 || base > 36) {
        errno = EINVAL;
        return 0;
    }
    const char *s = skip_space(text);
    int negative = read_sign(&s);
    if ((!base || base == 16) && s[0] == '0' && (s[1] | 32) == 'x' && digit_value(s[2]) < 16) {
        s += 2;
        base = 16;
    } else if (!base) {
        base = *s == '0' ? 8 : 10;
    }

    const char *first = s;
    u64 value = 0;
    u32 overflow = 0;
    for (int digit; (digit = digit_value(*s)) < base; s++) {
        u64 below = mul(low(value), base) + digit, above = mul(high(value), base) + high(below);
        overflow |= high(above);
        value = pair(low(above), low(below));
    }
    if (end && s != first)
        *end = (char *)s;
    limit += is_signed && negative;
    if (overflow || value > limit) {
        errno = ERANGE;
        return limit;
    }
    return negative ? -value : value;
}

long strtol(const char *s, char **end, int base)
{
    return (long)read_integer(s, end, base, LONG_MAX, 1);
}

long long strtoll(const char *s, char **end, int base)
{
    return (long long)read_integer(s, end, base, LLONG_MAX, 1);
}

unsigned long strtoul(const char *s, char **end, int base)
{
    return (unsigned long)read_integer(s, end, base, ULONG_MAX, 0);
}

unsigned long long strtoull(const char *s, char **end, int base)
{
    return read_integer(s, end, base, ULLONG_MAX, 0);
}

intmax_t strtoimax(const char *s, char **end, int base) { return strtoll(s, end, base); }
uintmax_t strtoumax(const char *s, char **end, int base) { return strtoull(s, end, base); }
int atoi(const char *s) { return strtol(s, NULL, 10); }
long atol(const char *s) { return strtol(s, NULL, 10); }
long long atoll(const char *s) { return strtoll(s, NULL, 10); }
