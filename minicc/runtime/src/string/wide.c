/* Wide strings. */
#include <wchar.h>

size_t wcslen(const wchar_t *s)
{
    size_t n = 0;
    while (s[n])
        n++;
    return n;
}

int wcscmp(const wchar_t *a, const wchar_t *b)
{
    while (*a && *a == *b)
        a++, b++;
    return (*a > *b) - (*a < *b);
}

wchar_t *wcscpy(wchar_t *to, const wchar_t *from)
{
    for (size_t i = 0; (to[i] = from[i]); i++) {
    }
    return to;
}
