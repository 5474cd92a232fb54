/* Copying and joining strings. */
#include <string.h>

char *strcpy(char *to, const char *from)
{
    char *next = to;
    while ((*next++ = *from++)) {
    }
    return to;
}

char *stpcpy(char *to, const char *from)
{
    while ((*to = *from++))
        to++;
    return to;
}

char *strncpy(char *to, const char *from, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        char c = *from;
        to[i] = c;
        from += c != 0;
    }
    return to;
}

char *strcat(char *to, const char *from)
{
    strcpy(to + strlen(to), from);
    return to;
}

char *strncat(char *to, const char *from, size_t n)
{
    char *end = to + strlen(to);
    for (size_t i = 0; i < n && from[i]; i++)
        *end++ = from[i];
    *end = 0;
    return to;
}

size_t strxfrm(char *to, const char *from, size_t n)
{
    size_t length = strlen(from);
    if (length < n)
        strcpy(to, from);
    return length;
}
