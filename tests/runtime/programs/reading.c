/* strtol, strtod and sscanf. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

static char text[1000];

static void show_reals(const char *s)
{
    char *end;
    fputs(s, stdout), putchar(' ');
    errno = 0;
    double x = strtod(s, &end);
    show_double(x), show(end - s);
    if (x == 0 || x > 1e-307) /* C leaves errno open for denormals. */
        show(errno == ERANGE);
    show_float(strtof(s, NULL));
    putchar('\n');
}

static void show_integers(const char *s, int base)
{
    char *end;
    fputs(s, stdout), putchar(' '), show(base);
    errno = 0, show(strtol(s, &end, base)), show(end - s), show(errno == ERANGE);
    errno = 0, show(strtoul(s, &end, base)), show(end - s), show(errno == ERANGE);
    errno = 0, show(strtoll(s, &end, base)), show(end - s), show(errno == ERANGE);
    errno = 0, show(strtoull(s, &end, base)), show(end - s), show(errno == ERANGE);
    putchar('\n');
}

static void random_texts(void)
{
    static const char *pieces[] = {
        " ", "-", "+", "0", "0x", "1", "7", "9", "00", ".", "e", "E-", "p", "f", "z", "inf",
        "inity", "NaN", "(a)", "2147483648", "4294967295", "9223372036854775808",
        "18446744073709551615",
    };
    static const int bases[] = {0, 0, 2, 8, 10, 10, 16, 36};
    text[0] = 0;
    for (int n = below(7); n > 0; n--)
        strcat(text, PICK(pieces));
    show_integers(text, PICK(bases));
    show_reals(text);

    double x = as_double(any_double() << 1 >> 1);
    int digits = below(25);
    sprintf(text, below(4) ? "%.*e" : "%.*a", digits, x);
    show_reals(text);

    /* Halfway between two doubles, or just beyond. */
    u64 half = pattern() >> 10 | 1ull << 53 | 1;
    half <<= below(10);
    sprintf(text, "%llu%s", half, below(2) ? "" : ".00000000000000000000000001");
    show_reals(text);
}

static void scanning(void)
{
    int a = 0, b = 0, n = 0;
    char word[20] = "", set[20] = "", c[3] = "";
    long long big = 0;
    short small = 0;
    float f = 0;
    double d = 0;
    show(sscanf(" 12 0x1f word", "%d %i %s%n", &a, &b, word, &n)), show(a), show(b), show(n);
    show(sscanf("12345,-9000000000", "%2d%hd,%lld", &a, &small, &big)), show(a), show(small);
    show(sscanf("1.5e3 0.1 ab", "%f%lf %2c", &f, &d, c)), show_float(f), show_double(d), show(big);
    puts(word), puts(c);
    show(sscanf("k-y=a]b; 5%", "%[a-z-]=%[^;]%*c %o %%", word, set, &a)), puts(word), puts(set);
    show(sscanf("]]x", "%[]]", set)), puts(set);
    show(sscanf("", "%d", &a)), show(sscanf("  ", " x")), show(sscanf("x", "%d", &a));
    show(sscanf("1", "%d %d", &a, &b)), show(sscanf("1;2", "%d,%d", &a, &b)), show(atoi(" -42x"));
    putchar('\n');
}

int main(void)
{
    static const char *edges[] = {
        "2.4703282292062327e-324", "2.4703282292062328e-324", "1.7976931348623158e308",
        "1.7976931348623159e308", "2.2250738585072011e-308", "1e99999999999", "0e99999999999",
        "1e-99999999999", "0x1.00000000000008000001p0", "0x.8p-1074",
        "1.00000005960464477539062501",
    };
    for (unsigned i = 0; i < sizeof edges / sizeof *edges; i++)
        show_reals(edges[i]);
    memset(text, '9', 900);
    strcpy(text + 900, "e-592"), show_reals(text);
    strcpy(text + 900, "e-1223"), show_reals(text);
    scanning();
    for (int i = 0; i < CASES; i++)
        random_texts();
}
