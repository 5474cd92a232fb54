/* The printf family, on random conversions and values. */
#include <stddef.h>
#include <string.h>

#include "random.h"

static char format[40], text[1500];

static void choose_format(const char *flags, const char *size, char letter)
{
    static const char *widths[] = {"", "", "1", "5", "12", "30"};
    static const char *precisions[] = {"", "", ".", ".0", ".1", ".2", ".5", ".12", ".17", ".40"};
    char *s = format;
    *s++ = '%';
    for (; *flags; flags++)
        if (below(4) == 0)
            *s++ = *flags;
    strcpy(s, PICK(widths));
    strcat(s, PICK(precisions));
    s += strlen(strcat(s, size));
    *s++ = letter;
    *s = 0;
}

static void report(int count) { show(count), fputs(format, stdout), putchar(' '), puts(text); }

static double any_value(void)
{
    static const double scales[] = {1, 2, 8, 10, 1000, 1024, 1e7, 1e-5};
    if (below(2))
        return as_double(below(4) ? near_exponent(1023) : any_double());
    double x = (int)below(2000) - 1000;
    return x / PICK(scales);
}

static void random_conversions(void)
{
    static const char *sizes[] = {"", "hh", "h", "l", "z", "t"};
    choose_format("-+ #0", "", "aefgAEFG"[below(8)]);
    report(sprintf(text, format, any_value()));
    const char *size = PICK(sizes);
    choose_format("-+ #0", size, "diouxX"[below(6)]);
    report(sprintf(text, format, (unsigned)any_size()));
    size = below(2) ? "ll" : "j";
    choose_format("-+ #0", size, "diouxX"[below(6)]);
    report(sprintf(text, format, any_size()));
    choose_format("-", "", 's');
    size_t room = 1 + below(20);
    report(snprintf(text, room, format, &"a string of some length"[below(24)]));
}

int main(void)
{
    int count;
    short small;
    printf("%c|%3c|%-3c|%%|%p|%ls|%.2ls|%lc%n", 'a', 'b', 'c', (void *)0x12AB, L"wide", L"wide",
           'w', &count);
    printf("%hn%*d|%*d|%.*f|%.*f|%lg\n", &small, 4, count, -4, 2, 2, 0.125, -1, 2.5, 1.5);
    printf("%d %d\n", small, snprintf(NULL, 0, "%s %d", "measured", 100));
    printf("%.1074f\n%.760e\n%f\n", 0x1p-1074, 0x1.FFFFFFFFFFFFFp-1022, 0x1.FFFFFFFFFFFFFp1023);
    printf("%g %g %g %.0f %.0f %.3g\n", 999999.5, 1e-4, 9.9999995e-5, 0.5, 1.5, 0.0);
    printf("%.0a %.1a\n", 1.5, 2.0);
    fprintf(stdout, "%.0e %.9f %.8f %.0f\n", 9.5, 0.9999999995, 0.999999999, 999999999.5);
    fwrite("written\n", 2, 4, stdout);
    for (int i = 0; i < CASES; i++)
        random_conversions();
}
