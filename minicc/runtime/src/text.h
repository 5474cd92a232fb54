/* Classes of characters, for the routines that read numbers and formats. */
#ifndef TEXT_H
#define TEXT_H

static inline int between(int c, unsigned first, unsigned last)
{
    return c - first <= last - first;
}

static inline int is_digit(int c) { return between(c, '0', '9'); }
static inline int is_letter(int c) { return between(c | 32, 'a', 'z'); }
static inline int is_space(int c) { return c == ' ' || between(c, '\t', '\r'); }

/* The value of a digit in any base up to 36, and 36 for anything else. */
static inline int digit_value(int c)
{
    return is_digit(c) ? c - '0' : is_letter(c) ? (c | 32) - 'a' + 10 : 36;
}

static inline const char *skip_space(const char *s)
{
    while (is_space(*s))
        s++;
    return s;
}

/* Steps over a sign, and tells whether it was a minus. */
static inline int read_sign(const char **s)
{
    int negative = **s == '-';
    *s += negative || **s == '+';
    return negative;
}

/* Steps over decimal digits. A number of ten digits or more counts as 10^9. */
static inline int read_count(const char **s)
{
    int n = 0;
    for (; is_digit(**s); ++*s)
        n = n < 100000000 ? 10 * n + (**s - '0') : 1000000000;
    return n;
}

#endif
