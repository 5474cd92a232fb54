/* Variable-length arrays and alloca. */
#include "check.h"
#include <alloca.h>

static int corner(int rows, int columns, int m[rows][columns])
{
    return m[rows - 1][columns - 1] + sizeof *m;
}

/* Each way out of the scope must free the array, so every pass finds it at the same address. */
static int reuses_the_stack(int n)
{
    char *first = 0;
    int pass = 0, same = 1;
top:
    for (; pass < 6; pass++) {
        char buffer[n];
        buffer[n - 1] = 1;
        first = first ? first : buffer;
        same &= OPAQUE(&buffer[0]) == first;
        if (pass == 1)
            continue;
        if (pass == 3) {
            pass++;
            goto top;
        }
    }
    return same;
}

int main(void)
{
    int n = OPAQUE(3);
    typedef int row[n++];
    row m[2], *p = m;

    for (int i = 0; i < 6; i++)
        m[i / 3][i % 3] = i;
    CHECK(n == 4 && sizeof(row) == 12 && sizeof m == 24 && (*++p)[1] == 4 && p - m == 1);
    CHECK(corner(2, 3, m) == 17 && sizeof(char[n][n]) == 16 && ((int (*)[n - 2])m)[2][0] == 4);
    CHECK(reuses_the_stack(OPAQUE(21)));

    int *a = alloca(n * sizeof *a), *b = alloca(n * sizeof *b);
    a[3] = 1, b[3] = 2, b[0] = 3;
    CHECK(a[3] == 1 && m[1][2] == 5);
    return RESULT;
}
