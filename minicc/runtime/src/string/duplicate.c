/* Copies of strings on the heap. */
#include <stdlib.h>
#include <string.h>

static char *duplicate(const char *s, size_t length)
{
    char *copy = malloc(length + 1);
    if (copy) {
        memcpy(copy, s, length);
        copy[length] = 0;
    }
    return copy;
}

char *strdup(const char *s) { return duplicate(s, strlen(s)); }
char *strndup(const char *s, size_t n) { return duplicate(s, strnlen(s, n)); }
