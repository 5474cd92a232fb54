/* Lengths and comparisons. */
#include <string.h>

size_t strlen(const char *s)
{
    const char *end = s;
    while (*end)
        end++;
    return end - s;
}

size_t strnlen(const char *s, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (!s[i])
            return i;
    return n;
}

int memcmp(const void *left, const void *right, size_t n)
{
    const unsigned char *a = left, *b = right;
    for (size_t i = 0; i < n; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

int strcmp(const char *left, const char *right)
{
    const unsigned char *a = (const void *)left, *b = (const void *)right;
    while (*a && *a == *b)
        a++, b++;
    return *a - *b;
}

int strncmp(const char *left, const char *right, size_t n)
{
    const unsigned char *a = (const void *)left, *b = (const void *)right;
    for (size_t i = 0; i < n; i++)
        if (a[i] != b[i] || !a[i])
            return a[i] - b[i];
    return 0;
}

int strcoll(const char *a, const char *b) { return strcmp(a, b); }

static int folded(unsigned char c) { return c - 'A' + 0u < 26 ? c + ('a' - 'A') : c; }

int strncasecmp(const char *a, const char *b, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        int difference = folded(a[i]) - folded(b[i]);
        if (difference || !a[i])
            return difference;
    }
    return 0;
}

int strcasecmp(const char *a, const char *b)
{
    while (*a && folded(*a) == folded(*b))
        a++, b++;
    return folded(*a) - folded(*b);
}
