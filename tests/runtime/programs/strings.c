/* string.h and ctype.h, at every alignment and overlap; sorting and searching. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "random.h"

static char a[96], b[96];

static void fill(char *s)
{
    for (int i = 0; i < 96; i++)
        s[i] = "aAb,\xE9"[below(5)];
    s[8 + below(24)] = 0;
}

static void show_buffer(void)
{
    unsigned hash = 0;
    for (int i = 0; i < 96; i++)
        hash = hash * 31 + a[i];
    show(hash);
}

static void show_order(int order) { show((order > 0) + 2 * (order < 0)); }
static void show_place(const void *p) { show(p ? (const char *)p - a : 255); }

static void random_strings(void)
{
    fill(a), fill(b);
    char *s = a + below(8), *t = b + below(8), c = "ab,\xE9"[below(5)];
    char *set = t + strlen(t);
    set -= below(strlen(t) < 3 ? 1 : 4);
    size_t n = below(40);
    show(strlen(s)), show(strnlen(s, n)), show(strspn(s, set)), show(strcspn(s, set));
    show_place(memchr(s, c, n)), show_place(strchr(s, c)), show_place(strrchr(s, c));
    show_place(strpbrk(s, set)), show_place(strstr(s, set));
    memcpy(t, s, below(4));
    show_order(memcmp(s, t, n % 6)), show_order(strcmp(s, t)), show_order(strncmp(s, t, n % 6));
    show_order(strcasecmp(s, t)), show_order(strncasecmp(s, t, n % 6)), show_order(strcoll(s, t));
    char *copy = strndup(s, n), *whole = strdup(s);
    for (char *token = strtok(whole, set); token; token = strtok(NULL, set))
        show(token - whole), show(strlen(token));
    show(strlen(copy)), free(copy), free(whole);
    switch (below(7)) {
    case 0: show_place(memcpy(s, t, n)); break;
    case 1: show_place(memmove(s + 8, a + below(32), n)); break;
    case 2: show_place(memset(s, c, n)); break;
    case 3: show_place(strcpy(s, t)); break;
    case 4: show_place(strncpy(s, t, n)); break;
    case 5: show_place(strcat(s, t)); break;
    default: show_place(strncat(s, t, n));
    }
    show_buffer();
}

static size_t size;

static int compare(const void *x, const void *y) { return memcmp(x, y, size); }

static void random_sort(void)
{
    fill(a), fill(b);
    size = 1 + below(8);
    size_t n = below(96 / size);
    qsort(a, n, size, compare);
    show_buffer();
    const char *key = below(2) ? b : a + size * below(n + 1);
    const char *found = bsearch(key, a, n, size, compare);
    show(found ? 1 + !compare(found, key) : 0);
}

int main(void)
{
    static int (*const tests[])(int) = {isalnum, isalpha, isblank, iscntrl, isdigit, isgraph,
                                        islower, isprint, ispunct, isspace, isupper, isxdigit};
    for (int c = EOF; c < 256; c++) {
        for (int i = 0; i < 12; i++)
            putchar(tests[i](c) ? '1' : '0');
        show(tolower(c)), show(toupper(c)), putchar('\n');
    }
    for (int i = 0; i < CASES; i++)
        random_strings(), random_sort(), putchar('\n');
}
