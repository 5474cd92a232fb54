/* Reading floating-point numbers, correctly rounded. */
#include <errno.h>
#include <stdlib.h>

#include "../decimal.h"
#include "../text.h"

/* A value halfway between two doubles has at most 768 digits, so any beyond that matter only in
   being zero or not. Scaling adds at most 680 more. */
enum { MAX_DIGITS = 780, MAX_LIMBS = 170 };

/* m * 2^exponent, and a little more if inexact. */
typedef struct {
    u64 m;
    int exponent, inexact;
} binary;

/* Steps over `word`, in either case, if s begins with it. */
static int accept(const char **s, const char *word)
{
    int n = 0;
    _Pragma("loopbound min 0 max 5")
    for (; word[n]; n++)
        if (((*s)[n] | 32) != word[n])
            return 0;
    *s += n;
    return 1;
}

static int starts_number(const char *s, int base) { return digit_value(s[*s == '.']) < base; }

static int read_exponent(const char **s, char letter)
{
    if ((**s | 32) != letter)
        return 0;
    const char *next = *s + 1;
    int negative = read_sign(&next);
    if (!is_digit(*next))
        return 0;
    *s = next;
    return negative ? -read_count(s) : read_count(s);
}

static void read_hexadecimal(const char **s, binary *b)
{
    for (int fraction = 0, digit;; ++*s) {
        if (**s == '.' && !fraction) {
            fraction = 1;
        } else if ((digit = digit_value(**s)) >= 16) {
            break;
        } else if (b->m >> 60) {
            b->inexact |= digit != 0;
            b->exponent += 4 - 4 * fraction;
        } else {
            b->m = b->m << 4 | digit;
            b->exponent -= 4 * fraction;
        }
    }
    b->exponent += read_exponent(s, 'p');
}

static void read_decimal(const char **s, binary *b)
{
    u32 limbs[MAX_LIMBS];
    decimal d = {limbs, 0, 0};
    for (int fraction = 0, digits = 0;; ++*s) {
        if (**s == '.' && !fraction) {
            fraction = 1;
        } else if (!is_digit(**s)) {
            break;
        } else if (digits == MAX_DIGITS) {
            b->inexact |= **s != '0';
            d.exponent += 1 - fraction;
        } else {
            __minicc_decimal_multiply(&d, 10, **s - '0');
            digits += d.count != 0;
            d.exponent -= fraction;
        }
    }
    d.exponent += read_exponent(s, 'e');

    int first = __minicc_decimal_first(&d);
    if (!d.count || first > 308 || first < -325) {
        b->m = d.count != 0;
        b->exponent = first > 0 ? 2000 : -2000;
        return;
    }
    /* Scale to an integer part of 59 to 63 bits. The fraction is log2(10). */
    b->exponent = (first * 217706 >> 16) - 58;
    __minicc_decimal_scale(&d, -b->exponent);
    _Pragma("loopbound min 19 max 19")
    for (int power = 18; power >= 0; power--)
        b->m = b->m * 10 + __minicc_decimal_digit(&d, power);
    b->inexact |= __minicc_decimal_last(&d) < 0;
}

/* For a float, the last bit records what was cut off, so that narrowing is the only rounding. */
static double to_double(u32 sign, const binary *b, int for_float)
{
    if (!b->m)
        return from_high(sign);
    int shift = clz64(b->m);
    u64 m = b->m << shift;
    u32 rest = low(m) << 21 | b->inexact;
    m >>= 11;
    if (for_float) {
        m |= rest != 0;
        rest = 0;
    }
    double x = pack(sign, b->exponent - shift + 1086, m, rest);
    u32 size = rank(double_bits(x)), narrow = float_bits((float)x) & ~SIGN;
    if (for_float ? narrow < 0x800000 || narrow == FLOAT_INF : size < 0x100000 || size == HIGH_INF)
        errno = ERANGE;
    return x;
}

static void skip_nan_payload(const char **s)
{
    if (**s != '(')
        return;
    const char *next = *s + 1;
    while (digit_value(*next) < 36 || *next == '_')
        next++;
    if (*next == ')')
        *s = next + 1;
}

static double read_real(const char *text, char **end, int for_float)
{
    const char *s = skip_space(text);
    u32 sign = read_sign(&s) ? SIGN : 0;
    binary b = {0, 0, 0};
    double x = 0;
    if (s[0] == '0' && (s[1] | 32) == 'x' && starts_number(s + 2, 16)) {
        s += 2;
        read_hexadecimal(&s, &b);
        x = to_double(sign, &b, for_float);
    } else if (starts_number(s, 10)) {
        read_decimal(&s, &b);
        x = to_double(sign, &b, for_float);
    } else if (accept(&s, "inf")) {
        accept(&s, "inity");
        x = from_high(sign | HIGH_INF);
    } else if (accept(&s, "nan")) {
        skip_nan_payload(&s);
        x = from_high(sign | HIGH_NAN);
    } else {
        s = text;
    }
    if (end)
        *end = (char *)s;
    return x;
}

double strtod(const char *s, char **end) { return read_real(s, end, 0); }
float strtof(const char *s, char **end) { return (float)read_real(s, end, 1); }
long double strtold(const char *s, char **end) { return read_real(s, end, 0); }
double atof(const char *s) { return read_real(s, NULL, 0); }
