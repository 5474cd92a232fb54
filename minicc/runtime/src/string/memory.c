/* Copying and filling. Every loop counts to a function of n, so that the analyser can bound a call
   from its size argument. */
#include <stddef.h>

typedef unsigned __attribute__((may_alias)) word;

static inline int aligned(const void *a, const void *b)
{
    return (((size_t)a | (size_t)b) & 3) == 0;
}

static inline __attribute__((always_inline)) void copy_forward(char *to, const char *from, size_t n)
{
    if (!aligned(to, from)) {
        for (size_t i = 0; i < n; i++)
            to[i] = from[i];
        return;
    }
    for (size_t i = 0; i < n / 4; i++)
        ((word *)to)[i] = ((const word *)from)[i];
    to += n & ~3u;
    from += n & ~3u;
    for (size_t i = 0; i < (n & 3); i++)
        to[i] = from[i];
}

void *memcpy(void *to, const void *from, size_t n)
{
    copy_forward(to, from, n);
    return to;
}

void *memmove(void *to, const void *from, size_t n)
{
    if ((size_t)to - (size_t)from >= n) {
        copy_forward(to, from, n);
        return to;
    }
    char *to_end = (char *)to + n;
    const char *from_end = (const char *)from + n;
    if (aligned(to, from) && (n & 3) == 0) {
        for (size_t i = 0; i < n / 4; i++)
            *(word *)(to_end -= 4) = *(const word *)(from_end -= 4);
    } else {
        for (size_t i = 0; i < n; i++)
            *--to_end = *--from_end;
    }
    return to;
}

/* The words that lie wholly inside, then three bytes at each end, which may overlap them. */
void *memset(void *to, int c, size_t n)
{
    char *start = to, *end = start + n;
    if (n < 8) {
        for (size_t i = 0; i < n; i++)
            start[i] = (char)c;
        return to;
    }
    word fill = (unsigned char)c * 0x01010101u;
    word *words = (word *)(start + (-(size_t)start & 3));
    for (size_t i = 0; i < n / 4 - 1; i++)
        words[i] = fill;
    *(word *)(end - ((size_t)end & 3) - 4) = fill;
    start[0] = start[1] = start[2] = end[-3] = end[-2] = end[-1] = (char)c;
    return to;
}
